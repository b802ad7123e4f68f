/*
 * What foreign code may touch.
 *
 * Row security alone fails open: through an owner's view, a definer function, or a partition named
 * directly. So inside a sandbox every table must be either allowed by name, or a kind's table that
 * is being read as wisp_agent with our policies in force.
 */
#include "base/wisp.h"

#include "access/transam.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/objectaccess.h"
#include "miscadmin.h"
#include "optimizer/cost.h"
#include "storage/lock.h"
#include "tcop/utility.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"

#include "authority/guard.h"
#include "authority/identity.h"
#include "authority/sandbox.h"
#include "base/cache.h"
#include "base/compat.h"
#include "base/roles.h"
#include "base/settings.h"
#include "worker/batch.h"
#include "worker/process.h"

struct Guards
{
	Oid agent;
	Oid schema; /* of our interface */
	List *guarded;
	List *unguarded; /* kinds' tables that have lost a policy */
	List *allowed;
};

static ExecutorCheckPerms_hook_type previous_check_hook;
static ProcessUtility_hook_type previous_utility_hook;
static object_access_hook_type previous_access_hook;
static bool may_hold_session_locks;

static void *
load_guards(const char *key)
{
	static Statement find = {
		"SELECT to_regclass(relation)::oid, true, ("
		"  SELECT count(*) = 4 FROM pg_policy"
		"  WHERE polrelid = to_regclass(relation) AND NOT polpermissive AND polroles = ARRAY[$1]"
		"    AND polname IN ('wisp_select', 'wisp_insert', 'wisp_update', 'wisp_delete')) "
		"FROM wisp_private.kind WHERE NOT shipped "
		"UNION ALL SELECT to_regclass(relation)::oid, false, false FROM wisp_private.allowed_table",
		STATEMENT_CURRENT};
	Guards *guards = palloc0(sizeof(Guards));
	Rows *rows;

	guards->agent = roles_agent();
	guards->schema = get_namespace_oid("wisp", false);
	rows = sql_run(&find, value_oid(guards->agent));
	while (rows_next(rows))
	{
		Oid relation = DatumGetObjectId(row_datum(rows));
		bool is_kind = row_bool(rows);
		List **list = !is_kind         ? &guards->allowed
					  : row_bool(rows) ? &guards->guarded
									   : &guards->unguarded;

		*list = lappend_oid(*list, relation);
		cache_watch(relation);
	}
	return guards;
}

const Guards *
guards_get(void)
{
	static Cache cache = {load_guards};

	return cache_get(&cache, "");
}

Oid
guards_agent(const Guards *guards)
{
	return guards->agent;
}

static void
refuse_table(Oid relation, const char *cause)
{
	ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("a tool cannot use table \"%s\", %s", get_rel_name(relation), cause));
}

static void
check_table_use(const Sandbox *sandbox, const TableUse *use)
{
	const Guards *guards = sandbox->guards;
	Oid role = OidIsValid(use->checkAsUser) ? use->checkAsUser : GetUserId();

	/* The transaction's read-only flag can be reset from SQL. */
	if (sandbox->write_permission == NULL && (use->requiredPerms & ~ACL_SELECT) != 0)
		ereport(ERROR, errcode(ERRCODE_READ_ONLY_SQL_TRANSACTION),
				errmsg("a read-only tool cannot change table \"%s\"", get_rel_name(use->relid)));

	if (list_member_oid(guards->guarded, use->relid))
	{
		if (role != guards->agent)
			refuse_table(
				use->relid,
				"with another role's rights: it is reached through a view or a SECURITY DEFINER function");
		if (check_enable_rls(use->relid, InvalidOid, true) != RLS_ENABLED)
			refuse_table(use->relid, "whose row security is off");
	}
	else if (list_member_oid(guards->unguarded, use->relid))
		refuse_table(use->relid, "whose policies are gone: register its kind again");
	else if (!list_member_oid(guards->allowed, use->relid) &&
			 get_rel_relkind(use->relid) != RELKIND_VIEW)
		refuse_table(use->relid,
					 "which is neither a registered kind nor allowed with wisp.allow_table()");
}

static bool
check_permissions(CHECK_PERMS_PARAMETERS)
{
	const Sandbox *sandbox = sandbox_running();
	ListCell *cell;

	/* We are not there to guard a parallel worker, and the code has asked for some. */
	if (sandbox != NULL && max_parallel_workers_per_gather != 0 && max_parallel_workers != 0)
		settings_set("max_parallel_workers", "0", GUC_ACTION_SAVE);

	/* Foreign keys are checked as the table's owner, and show nothing to the tool. */
	if (sandbox != NULL && !sql_is_ours() && !InNoForceRLSOperation())
	{
		foreach (cell, table_uses)
		{
			const TableUse *use = lfirst(cell);

			/* A partition that is reached through its parent needs no permission of its own. */
			if (OidIsValid(use->relid) && use->requiredPerms != 0)
				check_table_use(sandbox, use);
		}
	}
	return previous_check_hook == NULL || previous_check_hook(CHECK_PERMS_ARGUMENTS);
}

static void
check_command(Node *command)
{
	switch (nodeTag(command))
	{
		case T_CallStmt:
		case T_DoStmt:
		case T_LockStmt:
		case T_VariableSetStmt:
		case T_VariableShowStmt:
			break;
		case T_ConstraintsSetStmt:
			/* It lasts until commit, and must not reach another tool. */
			batch_close();
			break;
		case T_NotifyStmt:
			ForceSyncCommit();
			break;
		default:
			ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
					errmsg("a tool cannot run %s", GetCommandTagName(CreateCommandTag(command))));
	}
}

static void
process_utility(PlannedStmt *statement, const char *text, bool is_read_only,
				ProcessUtilityContext context, ParamListInfo parameters,
				QueryEnvironment *environment, DestReceiver *receiver, QueryCompletion *completion)
{
	if (sandbox_running() != NULL)
		check_command(statement->utilityStmt);
	(previous_utility_hook != NULL ? previous_utility_hook : standard_ProcessUtility)(
		statement, text, is_read_only, context, parameters, environment, receiver, completion);
}

/* A SECURITY DEFINER function could otherwise lend a tool the rest of our interface. */
static bool
is_withheld(const Guards *guards, Oid function)
{
	return function >= FirstNormalObjectId && !sql_is_ours() &&
		   get_func_namespace(function) == guards->schema && !may_execute(function, guards->agent);
}

static void
check_function(const Sandbox *sandbox, Oid function)
{
	switch (function)
	{
		case F_PG_NOTIFY:
			/* Nobody may hear of an effect that a crash could still undo. */
			ForceSyncCommit();
			break;
		case F_PG_ADVISORY_LOCK_INT8:
		case F_PG_ADVISORY_LOCK_INT4_INT4:
		case F_PG_ADVISORY_LOCK_SHARED_INT8:
		case F_PG_ADVISORY_LOCK_SHARED_INT4_INT4:
		case F_PG_TRY_ADVISORY_LOCK_INT8:
		case F_PG_TRY_ADVISORY_LOCK_INT4_INT4:
		case F_PG_TRY_ADVISORY_LOCK_SHARED_INT8:
		case F_PG_TRY_ADVISORY_LOCK_SHARED_INT4_INT4:
		case F_PG_ADVISORY_UNLOCK_INT8:
		case F_PG_ADVISORY_UNLOCK_INT4_INT4:
		case F_PG_ADVISORY_UNLOCK_SHARED_INT8:
		case F_PG_ADVISORY_UNLOCK_SHARED_INT4_INT4:
		case F_PG_ADVISORY_UNLOCK_ALL:
			/* In the application's session we could not tell them from its own. */
			if (my_worker == NULL)
				ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
						errmsg("a check cannot use session-level advisory locks"));
			may_hold_session_locks = true;
			break;
		default:
			if (is_withheld(sandbox->guards, function))
				identity_refuse_in_tool();
			break;
	}
}

static void
on_object_access(ObjectAccessType access, Oid catalog, Oid object, int part, void *argument)
{
	if (access == OAT_FUNCTION_EXECUTE && sandbox_running() != NULL)
		check_function(sandbox_running(), object);
	if (previous_access_hook != NULL)
		previous_access_hook(access, catalog, object, part, argument);
}

/* The flag stays set, since a cached expression does not announce its function again. */
void
guard_release_session_locks(void)
{
	if (may_hold_session_locks)
		LockReleaseSession(USER_LOCKMETHOD);
}

void
guard_init(void)
{
	previous_check_hook = ExecutorCheckPerms_hook;
	ExecutorCheckPerms_hook = check_permissions;
	previous_utility_hook = ProcessUtility_hook;
	ProcessUtility_hook = process_utility;
	previous_access_hook = object_access_hook;
	object_access_hook = on_object_access;
}
