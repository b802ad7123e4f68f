/*
 * What a coordinator does with each lane of the queue.
 *
 * A coordinator reads a lane only from the lowest position that can hold work for it: where it
 * left off, or where its bell says that something has been put since. So it runs no query for an
 * empty lane, and never wades through the dead rows that an old snapshot keeps.
 */
#include "base/wisp.h"

#include "access/xact.h"
#include "storage/ipc.h"
#include "storage/lmgr.h"

#include "base/sql.h"
#include "worker/batch.h"
#include "worker/lanes.h"
#include "worker/pool.h"
#include "worker/process.h"

#define LEAST_BATCH 8
#define LARGEST_BATCH 128
#define MOVED_AT_ONCE 256
#define RENUMBERED_AT_MOST 10000
#define MAX_ATTEMPTS 3

/* The lead calls for help after this many full batches in a row. */
#define BATCHES_BEHIND 8

/* Taking from one lane, for one transaction. */
typedef struct Draw
{
	Lane lane;
	int64 from;
	int limit;
	bool skips_retries;
	int taken;
	int put_back;
	int64 next; /* where to go on from if the transaction commits */
	Work first; /* outlives the transaction */
	char partner[MAX_ID_BYTES + 1];
	int sqlstate;
} Draw;

static int64 floors[BELL_COUNT];
static bool is_pending[BELL_COUNT];
static bool is_in_shared_batch;

/* Whatever ended this process may have been in the batch. */
static void
mark_suspect(int code, Datum argument)
{
	if (is_in_shared_batch)
		pg_atomic_write_u32(&my_database->is_suspect, 1);
}

void
lanes_init(void)
{
	on_shmem_exit(mark_suspect, 0);
	for (int lane = 0; lane < BELL_COUNT; lane++)
		is_pending[lane] = true;
}

static bool
answer_bell(Lane lane)
{
	int64 rung = (int64) pg_atomic_exchange_u64(&my_worker->bells[lane], NO_POSITION);

	floors[lane] = Min(floors[lane], rung);
	is_pending[lane] |= rung != NO_POSITION;
	return is_pending[lane];
}

bool
lanes_alone_has_rung(void)
{
	return answer_bell(LANE_ALONE);
}

static List *
take(Draw *draw, int64 to, const List *except_partners)
{
	List *work =
		queue_take(draw->lane, draw->from, to, draw->limit, except_partners, draw->skips_retries);

	draw->taken = list_length(work);
	draw->next = draw->taken == draw->limit ? ((Work *) llast(work))->position : NO_POSITION;
	if (work == NIL)
		return NIL;

	draw->first = *(Work *) linitial(work);
	strlcpy(draw->partner, draw->first.partner, sizeof(draw->partner));
	draw->first.partner = draw->partner;
	if (draw->lane == LANE_SHARED || draw->lane == LANE_ALONE)
	{
		pg_atomic_uint64 *served = &my_database->served_turn[draw->lane];

		if ((uint64) draw->first.position > pg_atomic_read_u64(served))
			pg_atomic_write_u64(served, draw->first.position);
	}
	return work;
}

/* Runs a draw from a lane that has a bell, and notes where to go on from. */
static bool
draw_from(Draw *draw, const char *activity, void (*function)(void *))
{
	Lane lane = draw->lane;

	draw->from = floors[lane];
	draw->sqlstate = process_transact(activity, function, draw);
	if (draw->sqlstate == 0)
	{
		floors[lane] = draw->next;
		is_pending[lane] = draw->taken == draw->limit;
		return true;
	}

	/* Others may have passed over what we had taken. */
	if (draw->taken > 0)
		shared_ring(my_database, lane, draw->first.position);
	else
		process_sleep(is_contention(draw->sqlstate) ? MILLISECONDS(50) : SECONDS(1));
	return false;
}

static void
move(List *entries, Lane lane)
{
	ListCell *cell;

	foreach (cell, entries)
	{
		Work *work = lfirst(cell);

		work->lane = lane;
		work->position = 0;
		queue_put(work);
	}
}

static void
move_due_timers(void *argument)
{
	Draw *draw = argument;
	TimestampTz now = clock_now();

	move(take(draw, now, NIL), LANE_SHARED);
	if (draw->taken < draw->limit)
		draw->next = queue_first_position(LANE_TIMED, now + 1);
}

Span
lanes_until_next_timer(void)
{
	return floors[LANE_TIMED] - clock_now();
}

bool
lanes_fire_timers(void)
{
	Draw draw = {LANE_TIMED, .limit = MOVED_AT_ONCE};

	answer_bell(LANE_TIMED);
	if (lanes_until_next_timer() > 0)
		return false;
	if (!draw_from(&draw, "firing timers", move_due_timers) && draw.taken > 0)
		process_sleep(SECONDS(1));
	return true;
}

/* After contention the work waits a little. After any other error it runs alone, counted. */
static void
set_aside(void *argument)
{
	Draw *draw = argument;
	Work *work = &draw->first;

	if (!queue_take_again(work))
		return;
	if (is_contention(draw->sqlstate))
	{
		work->attempts = Max(work->attempts - 1, 0);
		queue_defer(work);
	}
	else if (work->attempts > MAX_ATTEMPTS)
		queue_add_at(work->handler, work->partner, work->subject, clock_now() + MINUTES(1));
	else
		move(list_make1(work), LANE_ALONE);
}

static void
isolate_suspects(void *argument)
{
	/* Turns start again with the server, and new work must not go ahead of these for ever. */
	move(queue_take(LANE_ALONE, 0, NO_POSITION, RENUMBERED_AT_MOST, NIL, false), LANE_ALONE);
	move(take(argument, NO_POSITION, NIL), LANE_ALONE);
}

static void
run_shared_batch(void *argument)
{
	Draw *draw = argument;
	List *work = take(draw, NO_POSITION, NIL);

	if (work != NIL)
		draw->put_back = batch_run(work, false);
}

bool
lanes_run_shared(void)
{
	static int size = LEAST_BATCH;
	static int left_to_run_singly;
	static int full_batches;
	Draw draw = {LANE_SHARED, .limit = left_to_run_singly > 0 ? 1 : size};
	bool committed;

	if (!answer_bell(LANE_SHARED))
		return false;
	if (pg_atomic_exchange_u32(&my_database->is_suspect, 0) != 0)
	{
		draw.limit = MOVED_AT_ONCE;
		if (!draw_from(&draw, "isolating interrupted work", isolate_suspects))
			pg_atomic_write_u32(&my_database->is_suspect, 1);
		shared_wake_publisher();
		return true;
	}

	is_in_shared_batch = true;
	committed = draw_from(&draw, "running a batch", run_shared_batch);
	is_in_shared_batch = false;
	shared_wake_publisher();

	if (!committed && draw.taken == 1 &&
		process_transact("setting work aside", set_aside, &draw) != 0)
		process_sleep(MILLISECONDS(100));
	if (left_to_run_singly > 0)
		left_to_run_singly = draw.taken > 0 ? left_to_run_singly - 1 : 0;
	else if (!committed && draw.taken > 1)
		left_to_run_singly = draw.taken;
	else if (draw.put_back > 0)
		size = Max(draw.taken - draw.put_back, LEAST_BATCH);
	else if (draw.taken == size)
		size = Min(size + size / 8 + 1, LARGEST_BATCH);

	full_batches = draw.taken == draw.limit ? full_batches + 1 : 0;
	if (MY_PLACE == LEAD && full_batches > 0 && full_batches % BATCHES_BEHIND == 0)
		pool_call_for_backlog();
	return true;
}

/* The count reaches the disk before the work runs, so that it survives whatever the work does. */
static void
count_attempt(void *argument)
{
	Draw *draw = argument;
	const List *passed_over;
	Work *work = &draw->first;

	/* One helper chooses at a time, so that each knows what the others have chosen. */
	batch_be_patient();
	LockDatabaseObject(RelationRelationId, sql_private_relation("queue"), 0, ExclusiveLock);
	passed_over = pool_partners_to_pass_over();
	draw->skips_retries = pool_is_retrying();
	take(draw, NO_POSITION, passed_over);
	if (passed_over != NIL || draw->skips_retries)
		draw->next = draw->from;
	if (draw->taken == 0)
		return;

	pool_set_serving(work->partner, work->attempts > 0);
	if (queue_first_position(LANE_ALONE, work->position) != NO_POSITION)
		pool_call_for_help();
	queue_put(&(Work){work->handler, work->subject, work->partner, LANE_RUNNING, MY_PLACE,
					  work->attempts + 1, work->deferrals});
	if (work->handler->begin != NULL)
		work->handler->begin(work);
	ForceSyncCommit();
}

static void
run_counted_work(void *argument)
{
	List *taken = take(argument, MY_PLACE, NIL);
	const Work *work = taken != NIL ? linitial(taken) : NULL;

	if (work == NULL)
		return;
	batch_be_patient();
	if (work->attempts <= MAX_ATTEMPTS)
		batch_run(taken, true);
	else if (work->handler->abandon != NULL)
		work->handler->abandon(
			work,
			psprintf(
				"it was interrupted %d times, by an error or a crash that the server log shows",
				MAX_ATTEMPTS));
}

bool
lanes_run_alone(void)
{
	Draw draw = {LANE_ALONE, .limit = 1};
	Draw run = {LANE_RUNNING, .from = MY_PLACE, .limit = 1};

	if (!answer_bell(LANE_ALONE))
		return false;
	if (draw_from(&draw, "counting an attempt", count_attempt) && draw.taken > 0)
		run.sqlstate = process_transact("running work alone", run_counted_work, &run);
	if (run.sqlstate != 0 && run.taken > 0)
		process_transact("setting work aside", set_aside, &run);
	else if (draw.sqlstate != 0 && draw.taken > 0 &&
			 process_transact("setting work aside", set_aside, &draw) != 0)
		process_sleep(SECONDS(1));
	pool_set_serving(NULL, false);
	if (draw.taken > 0 && draw.first.attempts > 0)
		shared_ring(my_database, LANE_ALONE, 0);

	/* No bell rings when a retry's head start is over. */
	if (draw.skips_retries && draw.taken == 0)
	{
		process_sleep(MILLISECONDS(100));
		is_pending[LANE_ALONE] = true;
	}

	/* If it is still marked as running, the lead will put it back. */
	if (run.sqlstate != 0)
	{
		pg_atomic_write_u32(&my_database->has_orphans, 1);
		shared_wake(my_database->workers[LEAD].latch);
	}
	return is_pending[LANE_ALONE];
}

static void
find_alone(void *argument)
{
	Draw *draw = argument;

	draw->next = queue_first_position(LANE_ALONE, draw->from);
}

bool
lanes_delegate_alone(void)
{
	Draw draw = {LANE_ALONE, .limit = 1};

	if (!answer_bell(LANE_ALONE))
		return false;

	/* The bell also rings when a worker leaves, so see first that there is something. */
	if (!draw_from(&draw, "looking for slow work", find_alone))
		return true;
	if (draw.next == NO_POSITION || pool_call_for_help())
		return false;
	is_pending[LANE_ALONE] = true;
	return lanes_run_alone();
}

static void
move_orphans(void *argument)
{
	for (int64 place = queue_first_position(LANE_RUNNING, 0); place < MAX_WORKERS;
		 place = queue_first_position(LANE_RUNNING, place + 1))
		if (!pool_is_serving((int) place))
			move(queue_take(LANE_RUNNING, place, place, MOVED_AT_ONCE, NIL, false), LANE_ALONE);
}

void
lanes_recover_running(void)
{
	process_transact("recovering interrupted work", move_orphans, NULL);
}

static void
move_held(void *argument)
{
	move(take(argument, NO_POSITION, NIL), LANE_SHARED);
}

void
lanes_release_held(void)
{
	Draw draw = {LANE_HELD, .limit = MOVED_AT_ONCE};

	while (process_transact("releasing held work", move_held, &draw) == 0 &&
		   draw.taken == draw.limit)
		continue;
}
