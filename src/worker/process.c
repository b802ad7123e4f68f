/*
 * The life of a worker process in one database.
 */
#include "base/wisp.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "tcop/tcopprot.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "worker/installation.h"
#include "worker/launcher.h"
#include "worker/process.h"

#define STATISTICS_DELAY SECONDS(1)

Database *my_database;
Worker *my_worker;

/* Whatever the database's own defaults are. A setting that this version lacks is skipped. */
static const char *const fixed_settings[][2] = {
	{"role", "none"},
	{"search_path", "pg_catalog, pg_temp"},
	{"default_transaction_isolation", "read committed"},
	{"default_transaction_read_only", "off"},
	{"transaction_timeout", "0"},
	{"row_security", "on"},
	{"max_parallel_workers_per_gather", "0"},
	{"lock_timeout", "0"},
};

static void
leave_slot(int code, Datum argument)
{
	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	my_worker->state = WORKER_STOPPED;
	my_worker->latch = NULL;
	my_worker->serving[0] = '\0';
	LWLockRelease(shared->lock);

	/* Our transaction has ended by now, and what it had claimed is back in the queue. */
	pg_atomic_write_u32(&my_database->has_orphans, 1);
	shared_ring_all(my_database);
	shared_wake(shared->launcher);
}

static Oid
take_slot(void)
{
	Assignment assignment;
	Database *database;
	Worker *worker;

	memcpy(&assignment, MyBgworkerEntry->bgw_extra, sizeof(assignment));
	database = &shared->databases[assignment.slot];
	worker = &database->workers[assignment.place];

	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	if (database->oid == assignment.database && worker->state == WORKER_STARTING)
	{
		my_database = database;
		my_worker = worker;
		worker->state = WORKER_RUNNING;
		worker->is_idle = false;
		worker->pid = MyProcPid;
		worker->latch = MyLatch;
		if (assignment.place == LEAD)
			database->is_requested = false;
		on_shmem_exit(leave_slot, 0);
	}
	LWLockRelease(shared->lock);

	if (my_worker == NULL || database->pauses > 0)
		proc_exit(0);
	return assignment.database;
}

void
process_check_installation(void)
{
	bool is_usable;

	StartTransactionCommand();
	PushActiveSnapshot(GetTransactionSnapshot());
	is_usable = installation_is_usable() && installation_state() != INSTALLATION_HELD;
	PopActiveSnapshot();
	CommitTransactionCommand();

	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	my_worker->launches = 0;
	my_database->state = is_usable ? DATABASE_SERVED : DATABASE_RETIRING;

	/* A lead may have looked later than we did, so the last word is for the next one. */
	my_database->is_requested |= !is_usable && MY_PLACE != LEAD;
	LWLockRelease(shared->lock);
	if (!is_usable)
		proc_exit(0);
	shared_wake(shared->launcher);
}

void
process_start(void)
{
	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();
	BackgroundWorkerInitializeConnectionByOid(take_slot(), InvalidOid, 0);

	StartTransactionCommand();
	for (size_t i = 0; i < lengthof(fixed_settings); i++)
		if (GetConfigOption(fixed_settings[i][0], true, false) != NULL)
			SetConfigOption(fixed_settings[i][0], fixed_settings[i][1], PGC_SUSET, PGC_S_OVERRIDE);
	CommitTransactionCommand();
	process_check_installation();
}

bool
is_contention(int sqlstate)
{
	return sqlstate == ERRCODE_T_R_SERIALIZATION_FAILURE ||
		   sqlstate == ERRCODE_T_R_DEADLOCK_DETECTED || sqlstate == ERRCODE_LOCK_NOT_AVAILABLE;
}

int
process_transact(const char *activity, void (*function)(void *), void *argument)
{
	volatile int sqlstate = 0;

	SetCurrentStatementStartTimestamp();
	pgstat_report_activity(STATE_RUNNING, activity);
	PG_TRY();
	{
		StartTransactionCommand();
		PushActiveSnapshot(GetTransactionSnapshot());
		function(argument);
		PopActiveSnapshot();
		CommitTransactionCommand();
	}
	PG_CATCH();
	{
		HOLD_INTERRUPTS();
		sqlstate = geterrcode();
		if (!is_contention(sqlstate))
			EmitErrorReport();
		AbortOutOfAnyTransaction();
		MemoryContextSwitchTo(TopMemoryContext);
		FlushErrorState();
		RESUME_INTERRUPTS();
	}
	PG_END_TRY();

	/* The extension may have gone with its owner or its schema. */
	if (sqlstate != 0 && !is_contention(sqlstate))
		process_check_installation();
	pgstat_report_activity(STATE_IDLE, NULL);
	pgstat_report_stat(false);
	return sqlstate;
}

static void
give_way(void)
{
	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	my_worker->is_wanted = false;
	LWLockRelease(shared->lock);
	proc_exit(0);
}

bool
process_check_signals(void)
{
	/* Between transactions there is nothing to cancel. */
	QueryCancelPending = false;
	CHECK_FOR_INTERRUPTS();
	if (shared->helpers_give_way && MY_PLACE >= FIRST_HELPER)
		give_way();
	if (!ConfigReloadPending)
		return false;
	ConfigReloadPending = false;
	ProcessConfigFile(PGC_SIGHUP);
	return true;
}

void
process_sleep(Span longest)
{
	/* Statistics that are not yet sent would hide our dead rows from autovacuum. */
	bool has_statistics = pgstat_report_stat(false) > 0;
	Span span = Min(Max(longest, 0), has_statistics ? STATISTICS_DELAY : HOURS(1));
	int events = WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
						   (long) ((span + 999) / 1000), PG_WAIT_EXTENSION);

	ResetLatch(MyLatch);

	/* Unforced, it takes the end of the last transaction for the time now, and would wait on. */
	if (has_statistics && (events & WL_TIMEOUT) != 0 && span == STATISTICS_DELAY)
		pgstat_report_stat(true);
}
