/*
 * Keeps workers out of the way of DDL, and notices the commands that they must know of.
 */
#include "base/wisp.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/pg_authid.h"
#include "commands/dbcommands.h"
#include "commands/defrem.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/memutils.h"
#include "utils/syscache.h"
#include "utils/wait_event.h"

#include "base/clock.h"
#include "base/compat.h"
#include "base/hook.h"
#include "base/sql.h"
#include "worker/ddl.h"
#include "worker/shared.h"

/* As long as PostgreSQL itself waits for a database's sessions to leave. */
#define LONGEST_STOP SECONDS(5)
#define STOP_POLL_MS 2

typedef void (*DropFunction)(void);

static Hook(DropFunction) drop_hook;
static ProcessUtility_hook_type previous_utility_hook;

/* The databases whose workers this transaction has stopped. */
static List *paused;

void
ddl_on_drop_extension(void (*function)(void))
{
	hook_add(drop_hook, function);
}

static bool
has_workers(const Database *database)
{
	bool found = false;

	LWLockAcquire(shared->lock, LW_SHARED);
	for (int place = 0; place < MAX_WORKERS; place++)
		found |= database->workers[place].state == WORKER_RUNNING;
	LWLockRelease(shared->lock);
	return found;
}

/* DROP DATABASE (FORCE) refuses an ordinary owner while a superuser's process is still there. */
static void
wait_for_workers(const Database *database)
{
	TimestampTz give_up_at = GetCurrentTimestamp() + LONGEST_STOP;

	while (has_workers(database) && GetCurrentTimestamp() < give_up_at)
	{
		WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, STOP_POLL_MS,
				  PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
	}
}

/* Stops a database's workers until this transaction ends. They then look for the extension anew. */
static void
pause_workers(Oid oid)
{
	MemoryContext caller = MemoryContextSwitchTo(TopTransactionContext);
	Database *database;

	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	database = shared_reserve_database(oid);
	if (database != NULL)
	{
		paused = lappend(paused, database);
		database->pauses++;
		for (Worker *worker = database->workers; worker < database->workers + MAX_WORKERS; worker++)
			if (worker->state == WORKER_RUNNING)
				kill(worker->pid, SIGTERM);
	}
	LWLockRelease(shared->lock);
	MemoryContextSwitchTo(caller);
	if (database != NULL)
		wait_for_workers(database);
}

static void
resume_workers(XactEvent event, void *argument)
{
	ListCell *cell;

	if (paused == NIL || event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE)
		return;
	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	foreach (cell, paused)
	{
		Database *database = lfirst(cell);

		database->pauses--;
		shared_note_request(database);
	}
	LWLockRelease(shared->lock);
	paused = NIL;
	shared_wake(shared->launcher);
}

/* PostgreSQL's own test is exported only by some minor releases. */
static bool
may_create_databases(void)
{
	HeapTuple tuple = SearchSysCache1(AUTHOID, ObjectIdGetDatum(GetUserId()));
	bool flag = HeapTupleIsValid(tuple) && ((Form_pg_authid) GETSTRUCT(tuple))->rolcreatedb;

	if (HeapTupleIsValid(tuple))
		ReleaseSysCache(tuple);
	return flag;
}

static bool
is_template(Oid oid)
{
	HeapTuple tuple = SearchSysCache1(DATABASEOID, ObjectIdGetDatum(oid));
	bool flag = HeapTupleIsValid(tuple) && ((Form_pg_database) GETSTRUCT(tuple))->datistemplate;

	if (HeapTupleIsValid(tuple))
		ReleaseSysCache(tuple);
	return flag;
}

static DefElem *
find_option(List *options, const char *name)
{
	ListCell *cell;

	foreach (cell, options)
		if (strcmp(((DefElem *) lfirst(cell))->defname, name) == 0)
			return lfirst(cell);
	return NULL;
}

/* The database that the command needs to itself, or whose connections it allows or forbids. */
static const char *
database_to_vacate(Node *command)
{
	List *options;
	DefElem *source;

	switch (nodeTag(command))
	{
		case T_DropdbStmt:
			return ((DropdbStmt *) command)->dbname;
		case T_RenameStmt:
			return ((RenameStmt *) command)->renameType == OBJECT_DATABASE
					   ? ((RenameStmt *) command)->subname
					   : NULL;
		case T_AlterDatabaseStmt:
			options = ((AlterDatabaseStmt *) command)->options;
			if (find_option(options, "tablespace") == NULL &&
				find_option(options, "allow_connections") == NULL)
				return NULL;
			return ((AlterDatabaseStmt *) command)->dbname;
		case T_CreatedbStmt:
			source = find_option(((CreatedbStmt *) command)->options, "template");
			return source != NULL && source->arg != NULL ? defGetString(source) : "template1";
		default:
			return NULL;
	}
}

static void
vacate_database(Node *command)
{
	const char *name = database_to_vacate(command);
	Oid oid = name != NULL ? get_database_oid(name, true) : InvalidOid;

	/* A command that is going to be refused must not be a way to stop workers. */
	if (OidIsValid(oid) &&
		(owns_database(oid, GetUserId()) ||
		 (IsA(command, CreatedbStmt) && is_template(oid) && may_create_databases())))
		pause_workers(oid);
}

static bool
is_installed(void)
{
	return OidIsValid(get_extension_oid("pg_wisp", true));
}

static Oid
extension_owner(void)
{
	static Statement find = {"SELECT extowner FROM pg_extension WHERE extname = 'pg_wisp'",
							 STATEMENT_CURRENT};
	Caller caller = sql_become_owner();
	Rows *row = sql_row(&find);

	sql_become_caller(caller);
	return row != NULL ? DatumGetObjectId(row_datum(row)) : InvalidOid;
}

/* Whether the command would drop the extension, and its user may. */
static bool
drops_extension(Node *command)
{
	ListCell *cell;

	if (IsA(command, DropStmt))
		return ((DropStmt *) command)->removeType == OBJECT_EXTENSION &&
			   list_member(((DropStmt *) command)->objects, makeString("pg_wisp")) &&
			   is_installed() && has_privs_of_role(GetUserId(), extension_owner());
	if (!IsA(command, DropOwnedStmt) || !is_installed())
		return false;
	foreach (cell, ((DropOwnedStmt *) command)->roles)
	{
		Oid role = get_rolespec_oid(lfirst(cell), false);

		if (role == extension_owner())
			return has_privs_of_role(GetUserId(), role);
	}
	return false;
}

static bool
installs_extension(Node *command)
{
	if (IsA(command, CreateExtensionStmt))
		return strcmp(((CreateExtensionStmt *) command)->extname, "pg_wisp") == 0 &&
			   !is_installed();
	return IsA(command, AlterExtensionStmt) &&
		   strcmp(((AlterExtensionStmt *) command)->extname, "pg_wisp") == 0;
}

static bool
stops_listening(Node *command)
{
	return (IsA(command, UnlistenStmt) && ((UnlistenStmt *) command)->conditionname == NULL) ||
		   (IsA(command, DiscardStmt) && ((DiscardStmt *) command)->target == DISCARD_ALL);
}

static void
before_command(Node *command)
{
	if (IsA(command, ListenStmt))
		shared->listeners[MY_BACKEND_NUMBER] = MyProcPid;
	else if (stops_listening(command))
		shared->listeners[MY_BACKEND_NUMBER] = 0;
	else if (installs_extension(command) && superuser())
		pause_workers(MyDatabaseId);
	else if (drops_extension(command))
	{
		Caller caller = sql_become_owner();

		pause_workers(MyDatabaseId);
		hook_call(drop_hook);
		sql_become_caller(caller);
	}
	else
		vacate_database(command);
}

/* A prepared transaction stored its work, or let this database act, without telling anybody. */
static void
after_commit_prepared(void)
{
	Database *database = shared_database();

	if ((database == NULL || database->state != DATABASE_SERVED) && is_installed())
		shared_request_workers();
	if (database == NULL)
		return;
	pg_atomic_write_u32(&database->has_events, 1);
	shared_ring_all(database);
	shared_wake_publisher();
}

static void
process_utility(PlannedStmt *statement, const char *text, bool is_read_only,
				ProcessUtilityContext context, ParamListInfo parameters,
				QueryEnvironment *environment, DestReceiver *receiver, QueryCompletion *completion)
{
	Node *command = statement->utilityStmt;
	bool commits_prepared = IsA(command, TransactionStmt) &&
							((TransactionStmt *) command)->kind == TRANS_STMT_COMMIT_PREPARED;

	if (!RecoveryInProgress())
		before_command(command);
	(previous_utility_hook != NULL ? previous_utility_hook : standard_ProcessUtility)(
		statement, text, is_read_only, context, parameters, environment, receiver, completion);
	if (commits_prepared)
		after_commit_prepared();
}

void
ddl_init(void)
{
	previous_utility_hook = ProcessUtility_hook;
	ProcessUtility_hook = process_utility;
	RegisterXactCallback(resume_workers, NULL);
}
