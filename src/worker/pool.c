/*
 * How a database's coordinators divide the work.
 *
 * The lead is always there, and takes timers and shared batches. Helpers take the work that runs
 * alone, and shared batches when the lead falls behind. They start on demand and leave when idle.
 */
#include "base/wisp.h"

#include <unistd.h>

#include "storage/ipc.h"

#include "worker/pool.h"
#include "worker/process.h"

#define RETRY_HEAD_START SECONDS(5)

#define foreach_helper(helper)                                                                     \
	for (Worker *helper = my_database->workers + FIRST_HELPER;                                     \
		 helper < my_database->workers + LEAD + settings.coordinators; helper++)

bool
pool_call_for_help(void)
{
	Worker *idle = NULL;
	Worker *unused = NULL;
	bool is_running = false;
	bool is_coming = false;
	bool has_help;

	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	foreach_helper (helper)
	{
		is_running |= helper->state == WORKER_RUNNING;
		is_coming |= helper->is_wanted && helper->state != WORKER_RUNNING;
		if (idle == NULL && helper->is_wanted && helper->state == WORKER_RUNNING && helper->is_idle)
			idle = helper;
		if (unused == NULL && !helper->is_wanted)
			unused = helper;
	}

	if (idle != NULL)
	{
		idle->is_idle = false;
		shared_wake(idle->latch);
	}
	else if (unused != NULL && !is_coming)
	{
		unused->is_wanted = is_coming = true;
		shared_wake(shared->launcher);
	}
	has_help = is_running || (is_coming && !my_database->is_short_of_workers);
	LWLockRelease(shared->lock);
	return has_help;
}

void
pool_call_for_backlog(void)
{
	long spare_cores = sysconf(_SC_NPROCESSORS_ONLN) - 1;

	foreach_helper (helper)
		if (helper->is_wanted && !helper->is_idle && helper->serving[0] == '\0')
			spare_cores--;
	if (spare_cores > 0)
		pool_call_for_help();
}

void
pool_set_idle(bool is_idle)
{
	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	my_worker->is_idle = is_idle;
	LWLockRelease(shared->lock);
}

void
pool_leave(void)
{
	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	my_worker->is_wanted = !my_worker->is_idle;
	LWLockRelease(shared->lock);
	if (!my_worker->is_wanted)
		proc_exit(0);
}

void
pool_set_serving(const char *partner, bool is_retry)
{
	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	my_worker->retrying_until = is_retry ? GetCurrentTimestamp() + RETRY_HEAD_START : 0;
	strlcpy(my_worker->serving, partner != NULL ? partner : "", sizeof(my_worker->serving));
	LWLockRelease(shared->lock);
}

List *
pool_partners_to_pass_over(void)
{
	List *served = NIL;

	LWLockAcquire(shared->lock, LW_SHARED);
	foreach_helper (helper)
		if (helper->serving[0] != '\0')
			served = lappend(served, pstrdup(helper->serving));
	LWLockRelease(shared->lock);
	return list_length(served) + 1 >= settings.coordinators - 1 ? served : NIL;
}

bool
pool_is_retrying(void)
{
	for (int place = LEAD; place < MAX_WORKERS; place++)
		if (pool_is_serving(place) &&
			my_database->workers[place].retrying_until > GetCurrentTimestamp())
			return true;
	return false;
}

bool
pool_is_serving(int place)
{
	return my_database->workers[place].serving[0] != '\0';
}
