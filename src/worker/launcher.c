/*
 * The launcher, which starts and restarts the workers of each database.
 *
 * It keeps no state of its own about them, so it can itself be restarted at any time. To learn
 * which databases have the extension it starts a lead coordinator in each, one at a time; a lead
 * that finds nothing to serve retires its database's slot.
 */
#include "base/wisp.h"

#include "access/heapam.h"
#include "access/xact.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "tcop/tcopprot.h"
#include "utils/memutils.h"
#include "utils/wait_event.h"

#include "base/clock.h"
#include "worker/launcher.h"
#include "worker/shared.h"

#define RELAUNCH_GAP MILLISECONDS(200)
#define MOST_DOUBLINGS 7
#define START_TIMEOUT SECONDS(10)

PGDLLEXPORT void wisp_launcher_main(Datum argument);

static BackgroundWorker
describe_worker(const char *type, const char *function)
{
	BackgroundWorker worker = {
		.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
		.bgw_start_time = BgWorkerStart_RecoveryFinished,
		.bgw_restart_time = BGW_NEVER_RESTART,
		.bgw_library_name = "pg_wisp",
	};

	strlcpy(worker.bgw_type, type, sizeof(worker.bgw_type));
	strlcpy(worker.bgw_name, type, sizeof(worker.bgw_name));
	strlcpy(worker.bgw_function_name, function, sizeof(worker.bgw_function_name));
	return worker;
}

void
launcher_init(void)
{
	BackgroundWorker launcher = describe_worker("pg_wisp launcher", "wisp_launcher_main");

	launcher.bgw_restart_time = 1;
	if (!IsBinaryUpgrade)
		RegisterBackgroundWorker(&launcher);
}

static List *
list_open_databases(void)
{
	MemoryContext caller = CurrentMemoryContext;
	List *oids = NIL;
	Relation catalog;
	TableScanDesc scan;
	HeapTuple tuple;

	StartTransactionCommand();
	catalog = table_open(DatabaseRelationId, AccessShareLock);
	scan = table_beginscan_catalog(catalog, 0, NULL);
	MemoryContextSwitchTo(caller);
	while ((tuple = heap_getnext(scan, ForwardScanDirection)) != NULL)
	{
		Form_pg_database database = (Form_pg_database) GETSTRUCT(tuple);

		if (database->datallowconn && database->datconnlimit != DATCONNLIMIT_INVALID_DB)
			oids = lappend_oid(oids, database->oid);
	}
	table_endscan(scan);
	table_close(catalog, AccessShareLock);
	CommitTransactionCommand();
	MemoryContextSwitchTo(caller);
	return oids;
}

/* Takes the lock. The list is newer than every request, which may be for a database just opened. */
static List *
lock_with_open_databases(void)
{
	for (;;)
	{
		uint32 requests = shared->requests;
		List *oids = list_open_databases();

		LWLockAcquire(shared->lock, LW_EXCLUSIVE);
		if (requests == shared->requests)
			return oids;
		LWLockRelease(shared->lock);
		list_free(oids);
	}
}

static bool
launch(Database *database, int place)
{
	Assignment assignment = {database->oid, (int) (database - shared->databases), place};
	BackgroundWorker worker = place == PUBLISHER
								  ? describe_worker("pg_wisp publisher", "wisp_publisher_main")
								  : describe_worker("pg_wisp coordinator", "wisp_coordinator_main");

	memcpy(worker.bgw_extra, &assignment, sizeof(assignment));
	worker.bgw_notify_pid = MyProcPid;
	return RegisterDynamicBackgroundWorker(&worker, NULL);
}

static bool
is_needed(const Database *database, int place)
{
	if (database->state == DATABASE_RETIRING || database->pauses > 0)
		return false;
	if (place == LEAD)
		return true;
	return database->state == DATABASE_SERVED &&
		   (place == PUBLISHER || database->workers[place].is_wanted);
}

/* Longer each time for a worker that cannot even connect. */
static Span
relaunch_gap(const Worker *worker)
{
	return RELAUNCH_GAP << Min(Max(worker->launches - 1, 0), MOST_DOUBLINGS);
}

/* A database that cannot be entered must not keep the others from being looked at. */
static bool
is_being_checked(const Database *database)
{
	return OidIsValid(database->oid) && database->state != DATABASE_SERVED &&
		   database->pauses == 0 && database->workers[LEAD].launches <= 1;
}

static void
note_shortage(Database *database, bool is_short)
{
	if (is_short && !database->is_short_of_workers)
	{
		ereport(LOG, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				errmsg("could not start a pg_wisp worker for database %u", database->oid),
				errhint("Raise max_worker_processes."));
		shared_ring(database, LANE_ALONE, 0);
	}
	database->is_short_of_workers = is_short;
}

/* The caller holds the lock. */
static void
make_helpers_give_way(bool give_way)
{
	if (shared->helpers_give_way == give_way)
		return;
	shared->helpers_give_way = give_way;
	for (int i = 0; give_way && i < MAX_DATABASES; i++)
		for (int place = FIRST_HELPER; place < MAX_WORKERS; place++)
			shared_wake(shared->databases[i].workers[place].latch);
	SetLatch(MyLatch);
}

/*
 * Returns whether something is left to do after a pause, and sets is_starved if the lead or the
 * publisher found no slot. The caller holds the lock.
 */
static bool
supervise(Database *database, const List *open_databases, bool *is_starved)
{
	TimestampTz now = GetCurrentTimestamp();
	bool is_unsettled = false;
	bool is_short = false;
	bool is_empty = true;

	if (!list_member_oid(open_databases, database->oid))
		database->state = DATABASE_RETIRING;

	for (int place = 0; place < MAX_WORKERS; place++)
	{
		Worker *worker = &database->workers[place];
		Span age = now - worker->launched_at;

		if (worker->state == WORKER_STARTING && age > START_TIMEOUT)
			worker->state = WORKER_STOPPED;
		if (worker->state == WORKER_RUNNING && database->state == DATABASE_RETIRING)
			kill(worker->pid, SIGTERM);
		if (worker->state == WORKER_STOPPED && is_needed(database, place))
		{
			if (age >= 0 && age < relaunch_gap(worker))
				is_unsettled = true;
			else if ((place < FIRST_HELPER || !shared->helpers_give_way) && launch(database, place))
			{
				worker->state = WORKER_STARTING;
				worker->launched_at = now;
				worker->launches++;
			}
			else
			{
				is_short = true;
				*is_starved |= place < FIRST_HELPER;
			}
		}
		is_unsettled |= worker->state == WORKER_STARTING;
		is_empty &= worker->state == WORKER_STOPPED;
	}
	note_shortage(database, is_short);

	if (database->state == DATABASE_RETIRING && is_empty && database->pauses == 0)
	{
		database->state = DATABASE_UNCHECKED;
		if (!database->is_requested || !list_member_oid(open_databases, database->oid))
			database->oid = InvalidOid;
		SetLatch(MyLatch);
	}
	return is_unsettled || is_short;
}

/* Returns whether something is left to do after a pause. */
static bool
supervise_all(List **unvisited)
{
	List *open_databases = lock_with_open_databases();
	bool is_unsettled = false;
	bool is_checking = false;
	bool is_starved = false;

	for (Database *database = shared->databases; database < shared->databases + MAX_DATABASES;
		 database++)
	{
		if (OidIsValid(database->oid))
			is_unsettled |= supervise(database, open_databases, &is_starved);
		is_checking |= is_being_checked(database);
	}
	make_helpers_give_way(is_starved);
	if (!is_checking && *unvisited != NIL && shared_reserve_database(llast_oid(*unvisited)) != NULL)
	{
		*unvisited = list_delete_last(*unvisited);
		SetLatch(MyLatch);
	}
	LWLockRelease(shared->lock);
	list_free(open_databases);
	return is_unsettled;
}

static void
forget_launcher(int code, Datum argument)
{
	shared->launcher = NULL;
}

void
wisp_launcher_main(Datum argument)
{
	List *unvisited;

	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	BackgroundWorkerInitializeConnection(NULL, NULL, 0);
	MemoryContextSwitchTo(TopMemoryContext);
	before_shmem_exit(forget_launcher, 0);
	shared->launcher = MyLatch;

	unvisited = list_open_databases();
	for (;;)
	{
		int events =
			WL_LATCH_SET | WL_EXIT_ON_PM_DEATH | (supervise_all(&unvisited) ? WL_TIMEOUT : 0);

		WaitLatch(MyLatch, events, RELAUNCH_GAP / 1000, PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
		if (ConfigReloadPending)
		{
			ConfigReloadPending = false;
			ProcessConfigFile(PGC_SIGHUP);
		}
	}
}
