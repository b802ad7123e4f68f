/*
 * One transaction of a coordinator: many pieces of quick work, or one that runs alone.
 */
#include "base/wisp.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "storage/proc.h"

#include "base/hook.h"
#include "base/text.h"
#include "worker/batch.h"

/* New work is admitted for this long, and admitted work goes on for twice as long. */
#define ADMISSION_TIME MILLISECONDS(4)

/* One slow run proves nothing: a stalled disk or a busy core makes any code slow. */
#define QUICK MILLISECONDS(10)
#define SLOW_RUNS_FOR_PARTNER 3
#define SLOW_RUNS_FOR_ALL 8

/* Past the size of this cache, every other session's snapshots get slower. */
#define SUBTRANSACTION_LIMIT (PGPROC_MAX_CACHED_SUBXIDS - 2)
#define SUBTRANSACTION_RESERVE 6

/* Our own kind of advisory lock, apart from the two that SQL's functions take. */
#define SUBJECT_LOCK_CLASS 0x7769

typedef void (*RecheckFunction)(void);

static Hook(RecheckFunction) recheck_hook;

static struct Batch
{
	bool is_shared;
	bool is_closed;
	TimestampTz opened_at;
	int put_back;
} batch;

void
batch_on_recheck(void (*function)(void))
{
	hook_add(recheck_hook, function);
}

/* Keeps other workers, which may hold other entries for the same subject, from working on it. */
static bool
lock_subject(const Work *work, bool *is_repeat)
{
	uint32 words[UUID_LEN / sizeof(uint32)];
	LockAcquireResult result;
	LOCKTAG tag;

	memcpy(words, work->subject.data, UUID_LEN);
	SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, words[0] ^ words[2], words[1] ^ words[3],
						 SUBJECT_LOCK_CLASS);
	result = LockAcquire(&tag, ExclusiveLock, false, true);
	*is_repeat = result != LOCKACQUIRE_OK;
	return result != LOCKACQUIRE_NOT_AVAIL;
}

static List *
work_for(const WorkHandler *handler, List *all)
{
	List *own = NIL;
	ListCell *cell;

	foreach (cell, all)
	{
		Work *work = lfirst(cell);
		bool is_repeat;

		if (work->handler != handler)
			continue;

		/* The clock has stepped back since the timer fired, and nobody would set it again. */
		if (work->due_at != 0 && work->due_at > clock_now())
			queue_add_at(handler, work->partner, work->subject, work->due_at);
		else if (!lock_subject(work, &is_repeat))
			queue_defer(work);
		else if (!is_repeat)
			own = lappend(own, work);
	}
	return own;
}

int
batch_run(List *work, bool alone)
{
	List *handlers = NIL;
	List *decisions = NIL;
	ListCell *cell;
	ListCell *decision;

	batch = (struct Batch){.is_shared = !alone};
	foreach (cell, queue_handlers())
	{
		const WorkHandler *handler = lfirst(cell);
		List *own = work_for(handler, work);

		if (own == NIL)
			continue;
		handlers = lappend(handlers, (void *) handler);
		decisions = lappend(decisions, handler->decide != NULL ? handler->decide(own) : own);
	}

	batch.is_shared = false;
	hook_call(recheck_hook);
	forboth (cell, handlers, decision, decisions)
		((const WorkHandler *) lfirst(cell))->store(lfirst(decision));
	return batch.put_back;
}

bool
batch_is_shared(void)
{
	return batch.is_shared;
}

static bool
is_within(Span time, int subtransactions)
{
	return !batch.is_closed && MyProc->subxidStatus.count < subtransactions &&
		   (!batch.is_shared || GetCurrentTimestamp() - batch.opened_at < time);
}

bool
batch_admit(Work *work)
{
	if (batch.opened_at == 0)
		batch.opened_at = GetCurrentTimestamp();
	else if (!is_within(ADMISSION_TIME, SUBTRANSACTION_LIMIT - SUBTRANSACTION_RESERVE))
	{
		queue_put(work);
		batch.put_back++;
		return false;
	}
	return true;
}

bool
batch_has_room(void)
{
	return is_within(2 * ADMISSION_TIME, SUBTRANSACTION_LIMIT);
}

void
batch_close(void)
{
	batch.is_closed = true;
}

/* The slow runs in a row of code with this name, for one partner or for all. */
static volatile uint8 *
slow_runs_of(const char *name, const char *partner)
{
	uint32 hash = hash_combine(MyDatabaseId, text_hash(name));

	if (partner != NULL)
		hash = hash_combine(hash, text_hash(partner));
	return &shared->slow_runs[hash % PACE_BUCKETS];
}

bool
batch_is_quick(const char *name, const char *partner)
{
	return *slow_runs_of(name, partner) < SLOW_RUNS_FOR_PARTNER &&
		   *slow_runs_of(name, NULL) < SLOW_RUNS_FOR_ALL;
}

static void
count_run(volatile uint8 *slow_runs, bool was_slow)
{
	uint8 count = was_slow ? Min(*slow_runs + 1, SLOW_RUNS_FOR_ALL) : 0;

	if (*slow_runs != count)
		*slow_runs = count;
}

void
batch_note_pace(const char *name, const char *partner, Span took)
{
	count_run(slow_runs_of(name, partner), took > QUICK);

	/* One partner's slow runs, once they are alone, say nothing more about the others'. */
	if (batch.is_shared || took <= QUICK)
		count_run(slow_runs_of(name, NULL), took > QUICK);
}

/*
 * In a deadlock with the application we must be the one to fail. If we wait first, we give up
 * before it looks for a deadlock. If it waits first, we look at once, and so before it does.
 */
void
batch_init(void)
{
	/* A shared batch gives way at once. */
	SetConfigOption("lock_timeout", "10ms", PGC_SUSET, PGC_S_OVERRIDE);

	/* Not an override, so that the value which other sessions have stays known. */
	SetConfigOption("deadlock_timeout", "1ms", PGC_SUSET, PGC_S_SESSION);
}

void
batch_be_patient(void)
{
	int others_look_after = pg_strtoint32(GetConfigOptionResetString("deadlock_timeout"));

	settings_set("lock_timeout", psprintf("%d", Max(others_look_after / 2, 1)), GUC_ACTION_LOCAL);
}
