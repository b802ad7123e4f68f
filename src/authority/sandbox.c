/*
 * Runs foreign code as wisp_agent, in a subtransaction and a GUC nest level of its own, under a
 * timer. guard.c decides what it may touch meanwhile.
 */
#include "base/wisp.h"

#include "access/xact.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "optimizer/cost.h"
#include "storage/lock.h"
#include "utils/portal.h"
#include "utils/timeout.h"

#include "authority/guard.h"
#include "authority/sandbox.h"
#include "authority/site_plan.h"
#include "base/text.h"
#include "worker/batch.h"
#include "worker/process.h"

#define CANCEL_REPEAT_MS 100

/* Code that catches this many cancellations takes its worker with it. */
#define CANCELS_IGNORED 10

static const Sandbox *running;
static volatile sig_atomic_t cancels_sent;

const Sandbox *
sandbox_running(void)
{
	return running;
}

static void
on_timeout(void)
{
	if (!QueryCancelPending && ++cancels_sent > CANCELS_IGNORED && my_worker != NULL)
		ProcDiePending = true;
	QueryCancelPending = true;
	InterruptPending = true;
	SetLatch(MyLatch);
}

static TimeoutId
timer(void)
{
	static TimeoutId id;

	if (id == 0)
		id = RegisterTimeout(USER_TIMEOUT, on_timeout);
	return id;
}

static void
stop_timer(void)
{
	disable_timeout(timer(), false);
	if (cancels_sent > 0)
		QueryCancelPending = false;
}

/*
 * A security-restricted operation cannot defer a trigger, so code that writes runs without that
 * flag, and guard.c refuses the commands that the flag would.
 */
static void
run_confined(Sandbox *sandbox, TimestampTz deadline)
{
	int nest_level = NewGUCNestLevel();
	bool writes = sandbox->write_permission != NULL;
	int security_context;
	Oid user;

	if (sandbox->search_path != NULL)
		settings_set("search_path", sandbox->search_path, GUC_ACTION_SAVE);
	if (max_parallel_workers_per_gather != 0)
		settings_set("max_parallel_workers_per_gather", "0", GUC_ACTION_SAVE);
	GetUserIdAndSecContext(&user, &security_context);
	SetUserIdAndSecContext(guards_agent(sandbox->guards),
						   SECURITY_LOCAL_USERID_CHANGE |
							   (writes ? 0 : SECURITY_RESTRICTED_OPERATION));
	XactReadOnly |= !writes;
	running = sandbox;
	enable_timeout_every(timer(), deadline, CANCEL_REPEAT_MS);

	sandbox->run(sandbox->argument);

	/*
	 * At commit they would run as the worker. Every tool before this one has left the list empty,
	 * so a rollback of this subtransaction finds nothing of theirs to restore.
	 */
	if (writes)
		AfterTriggerFireDeferred();

	stop_timer();
	if (cancels_sent > 0)
		ereport(ERROR, errcode(ERRCODE_QUERY_CANCELED), errmsg("the time limit passed"));

	/* The next tool of the batch could fetch from a cursor that this one left open. */
	if (my_worker != NULL)
		PortalHashTableDeleteAll();
	running = NULL;
	SetUserIdAndSecContext(user, security_context);
	AtEOXact_GUC(false, nest_level);
}

static SandboxResult
explain_failure(Sandbox *sandbox, ErrorData *error, Span limit)
{
	bool timed_out = cancels_sent > 0;

	/* The session's own cancellation, or its statement_timeout. */
	if (my_worker == NULL && !timed_out && error->sqlerrcode == ERRCODE_QUERY_CANCELED)
		ReThrowError(error);
	if (timed_out ? limit < sandbox->timeout
				  : batch_is_shared() && is_contention(error->sqlerrcode))
		return SANDBOX_MUST_RUN_ALONE;

	sandbox->was_blocked = is_contention(error->sqlerrcode);
	sandbox->error = timed_out ? psprintf("timed out after %g s", (double) limit / USECS_PER_SEC)
							   : text_clip(error->message, MAX_REASON_BYTES);
	return SANDBOX_FAILED;
}

SandboxResult
sandbox_run(Sandbox *sandbox)
{
	MemoryContext caller = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	Span limit = batch_is_shared() ? Min(sandbox->timeout, BATCH_TIME_LIMIT) : sandbox->timeout;
	const char *partner = sandbox->authority->mandate.partner;
	ErrorData *volatile error = NULL;
	TimestampTz started_at;

	if (batch_is_shared() && !batch_is_quick(sandbox->name, partner))
		return SANDBOX_MUST_RUN_ALONE;

	sandbox->guards = guards_get();
	site_plan_follow(sandbox->authority->reach);
	cancels_sent = 0;
	started_at = GetCurrentTimestamp();
	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(caller);
	PG_TRY();
	{
		run_confined(sandbox, started_at + limit);
	}
	PG_CATCH();
	{
		stop_timer();
		MemoryContextSwitchTo(caller);
		error = CopyErrorData();
		FlushErrorState();
	}
	PG_END_TRY();

	/* In the application's session, rolling back also frees its locks and cursors. */
	running = NULL;
	if (error == NULL && my_worker != NULL)
		ReleaseCurrentSubTransaction();
	else
		RollbackAndReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(caller);
	CurrentResourceOwner = owner;
	if (my_worker != NULL)
	{
		guard_release_session_locks();
		batch_note_pace(sandbox->name, partner, GetCurrentTimestamp() - started_at);
	}
	return error == NULL ? SANDBOX_DONE : explain_failure(sandbox, error, limit);
}

SandboxResult
sandbox_check(Sandbox *sandbox)
{
	SandboxResult result = sandbox_run(sandbox);

	if (sandbox->was_blocked)
		ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE), errmsg("%s", sandbox->error));
	return result;
}
