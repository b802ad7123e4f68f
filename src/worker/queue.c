/*
 * The queue of due work.
 *
 * Due entries are ordered by turn. A partner's next turn follows its last one, or the turn being
 * served if that is later, so partners alternate however deep the backlog of any one is.
 */
#include "base/wisp.h"

#include "utils/memutils.h"

#include "base/clock.h"
#include "base/pending.h"
#include "base/sql.h"
#include "base/text.h"
#include "base/writer.h"
#include "worker/queue.h"

#define LONGEST_DEFERRAL SECONDS(2)

/* Enough that a batch is mostly one partner's, and few enough that a round is over quickly. */
#define ENTRIES_A_TURN 16

static List *handlers;

/* What the committing transaction has written. */
static int64 lowest_written[BELL_COUNT];

static void write_entries(List *entries);
static void ring_for_entries(List *entries);

static Pending unwritten = {write_entries, ring_for_entries};

void
queue_register(const WorkHandler *handler)
{
	MemoryContext caller = MemoryContextSwitchTo(TopMemoryContext);

	handlers = lcons((void *) handler, handlers);
	MemoryContextSwitchTo(caller);
}

List *
queue_handlers(void)
{
	return handlers;
}

static const WorkHandler *
handler_named(const char *name)
{
	ListCell *cell;

	foreach (cell, handlers)
		if (strcmp(((const WorkHandler *) lfirst(cell))->name, name) == 0)
			return lfirst(cell);
	elog(ERROR, "no handler for work of kind \"%s\"", name);
}

void
queue_put(const Work *work)
{
	Work *copy = MemoryContextAlloc(TopTransactionContext, sizeof(Work));

	*copy = *work;
	copy->partner = MemoryContextStrdup(TopTransactionContext, work->partner);
	pending_add(&unwritten, copy);
}

void
queue_add(const WorkHandler *handler, const char *partner, Id subject, Lane lane)
{
	queue_put(&(Work){handler, subject, partner, lane});
}

void
queue_add_at(const WorkHandler *handler, const char *partner, Id subject, TimestampTz due)
{
	queue_put(&(Work){handler, subject, partner, LANE_TIMED, due, .due_at = due});
}

void
queue_defer(const Work *work)
{
	Work later = *work;

	later.lane = LANE_TIMED;
	later.position =
		clock_now() + Min(MILLISECONDS(1) << Min(work->deferrals, 16), LONGEST_DEFERRAL);
	later.deferrals++;
	queue_put(&later);
}

Value
queue_subjects(const List *work)
{
	List *ids = NIL;
	ListCell *cell;

	foreach (cell, work)
		ids = lappend(ids, &((Work *) lfirst(cell))->subject);
	return value_ids(ids);
}

Work *
queue_work_for(const List *work, Id subject)
{
	ListCell *cell;

	foreach (cell, work)
		if (id_equal(((Work *) lfirst(cell))->subject, subject))
			return lfirst(cell);
	elog(ERROR, "no work for subject %s", id_print(subject));
}

/* Two backends may be given the same turn, which is harmless. */
static int64
next_turn(Database *database, const Work *work)
{
	uint32 hash = text_hash(work->partner);
	pg_atomic_uint64 *given = &database->given_turn[work->lane][hash % TURN_BUCKETS];
	uint64 served = pg_atomic_read_u64(&database->served_turn[work->lane]);
	uint64 last = pg_atomic_read_u64(given);
	uint64 count = Max(served * ENTRIES_A_TURN, last + 1);

	pg_atomic_write_u64(given, count);
	return (int64) (count / ENTRIES_A_TURN) + 1;
}

static void
write_entries(List *entries)
{
	static RowShape shape = {
		"queue", "lane, position, handler, subject, partner, attempts, deferrals, due_at"};
	Database *database = shared_database();
	Writer *writer = writer_open(&shape);
	ListCell *cell;

	for (int lane = 0; lane < BELL_COUNT; lane++)
		lowest_written[lane] = NO_POSITION;
	foreach (cell, entries)
	{
		Work *work = lfirst(cell);

		if (work->lane < BELL_COUNT)
		{
			if (work->position == 0 && database != NULL)
				work->position = next_turn(database, work);
			lowest_written[work->lane] = Min(lowest_written[work->lane], work->position);
		}
		writer_insert(writer, value_int(work->lane), value_bigint(work->position),
					  value_text(work->handler->name), value_id(work->subject),
					  value_text(work->partner), value_int(work->attempts),
					  value_int(work->deferrals), value_time(work->due_at));
	}
	writer_close(writer);
}

static void
ring_for_entries(List *entries)
{
	Database *database = shared_database();

	if (database == NULL)
	{
		shared_request_workers();
		return;
	}
	for (Lane lane = 0; lane < BELL_COUNT; lane++)
		if (lowest_written[lane] != NO_POSITION)
			shared_ring(database, lane, lowest_written[lane]);
}

bool
queue_wakes_lead(void)
{
	return unwritten.items != NIL && lowest_written[LANE_SHARED] != NO_POSITION;
}

static int
compare_positions(const ListCell *a, const ListCell *b)
{
	const Work *first = lfirst(a);
	const Work *second = lfirst(b);

	if (first->position != second->position)
		return first->position < second->position ? -1 : 1;
	return memcmp(first->subject.data, second->subject.data, UUID_LEN);
}

List *
queue_take(Lane lane, int64 from, int64 to, int limit, const List *except_partners,
		   bool except_retries)
{
	static Statement take = {
		"DELETE FROM wisp_private.queue WHERE ctid = ANY (ARRAY("
		"  SELECT ctid FROM wisp_private.queue"
		"  WHERE lane = $1 AND position BETWEEN $2 AND $3 AND partner <> ALL ($5)"
		"    AND (attempts = 0 OR NOT $6)"
		"  ORDER BY position LIMIT $4 FOR UPDATE SKIP LOCKED)) "
		"RETURNING ctid, position, handler, subject, partner, attempts, deferrals, due_at"};
	Rows *rows =
		sql_run(&take, value_int(lane), value_bigint(from), value_bigint(to), value_bigint(limit),
				value_texts(except_partners), value_bool(except_retries));
	List *taken = NIL;

	while (rows_next(rows))
	{
		Work *work = palloc(sizeof(Work));

		work->lane = lane;
		work->location = row_location(rows);
		work->position = row_bigint(rows);
		work->handler = handler_named(row_text(rows));
		work->subject = row_id(rows);
		work->partner = row_text(rows);
		work->attempts = row_int(rows);
		work->deferrals = row_int(rows);
		work->due_at = row_time(rows);
		taken = lappend(taken, work);
	}
	list_sort(taken, compare_positions);
	return taken;
}

bool
queue_take_again(const Work *work)
{
	static Statement take = {
		"DELETE FROM wisp_private.queue WHERE ctid = $1 AND subject = $2 AND lane = $3"};
	Value location = {TIDOID, false, PointerGetDatum(&work->location)};

	return sql_run(&take, location, value_id(work->subject), value_int(work->lane))->count > 0;
}

int64
queue_first_position(Lane lane, int64 from)
{
	static Statement first = {
		"SELECT position FROM wisp_private.queue WHERE lane = $1 AND position >= $2 "
		"ORDER BY position LIMIT 1"};
	Rows *row = sql_row(&first, value_int(lane), value_bigint(from));

	return row != NULL ? row_bigint(row) : NO_POSITION;
}
