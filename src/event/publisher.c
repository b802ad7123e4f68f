/*
 * The publisher: moves events from the outbox to the numbered log, and sends every NOTIFY.
 *
 * Its commit is durable and writes a row, so whatever a listener hears of has reached the disk.
 */
#include "base/wisp.h"

#include "access/transam.h"
#include "commands/async.h"
#include "common/pg_prng.h"
#include "miscadmin.h"
#include "storage/procarray.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "base/sql.h"
#include "event/cursor.h"
#include "event/watch.h"
#include "worker/installation.h"
#include "worker/process.h"

/* After this many rounds with no pause between them, each round waits for more to gather. */
#define ROUNDS_UNDER_LOAD 6
#define GATHERING_TIME MILLISECONDS(2)
#define PACKETS_AT_ONCE 2000

/* A full queue would fail the application's own NOTIFY, so ours stop well before that. */
#define NOTIFY_QUEUE_SHARE 0.25

PGDLLEXPORT void wisp_publisher_main(Datum argument);

/* The transactions that a snapshot could not see: the only ones whose rows can be new after it. */
typedef struct Horizon
{
	uint64 from;
	uint64 *running;
	int running_count;
} Horizon;

typedef struct Round
{
	Horizon horizon;
	Cursor newest; /* a number of -1 when it must be read from the log */
	bool may_notify;
	int packets;
	bool is_watched[WATCH_BUCKETS];
} Round;

static uint64
full_transaction_id(TransactionId xid, FullTransactionId next)
{
	return U64FromFullTransactionId(next) - (uint32) (XidFromFullTransactionId(next) - xid);
}

static void
note_horizon(Horizon *horizon)
{
	Snapshot snapshot = GetActiveSnapshot();
	FullTransactionId next = ReadNextFullTransactionId();

	horizon->from = full_transaction_id(snapshot->xmax, next);
	horizon->running_count = (int) snapshot->xcnt;
	for (int i = 0; i < horizon->running_count; i++)
		horizon->running[i] = full_transaction_id(snapshot->xip[i], next);
}

static Rows *
move_packets(const Round *round)
{
	static Statement move = {
		"WITH taken AS ("
		"  DELETE FROM wisp_private.outbox WHERE ctid = ANY (ARRAY("
		"    SELECT ctid FROM ("
		"      SELECT ctid, position FROM wisp_private.outbox WHERE transaction >= $1"
		"      UNION ALL"
		"      SELECT ctid, position FROM wisp_private.outbox WHERE transaction = ANY ($2)"
		"    ) unseen ORDER BY position LIMIT $3))"
		"  RETURNING *), "
		"numbered AS (SELECT *, $4 + sum(cardinality(events)) OVER (ORDER BY position) AS last"
		"  FROM taken), "
		"logged AS ("
		"  INSERT INTO wisp_private.event_log (last, epoch, at, partner, events)"
		"  SELECT last, $5, at, partner, events FROM numbered) "
		"SELECT last, notices FROM numbered"};
	ArrayType *running =
		construct_array((Datum *) round->horizon.running, round->horizon.running_count, XID8OID,
						sizeof(uint64), true, TYPALIGN_DOUBLE);

	return sql_run(&move, (Value){XID8OID, false, UInt64GetDatum(round->horizon.from)},
				   (Value){XID8ARRAYOID, false, PointerGetDatum(running)},
				   value_bigint(PACKETS_AT_ONCE), value_bigint(round->newest.number),
				   value_bigint(round->newest.epoch));
}

static void
send_notices(Round *round, List *notices)
{
	ListCell *cell;

	foreach (cell, notices)
	{
		char *channel = lfirst(cell);
		char *payload = strchr(channel, ' ');

		*payload++ = '\0';
		round->is_watched[watch_bucket(channel)] = true;
		if (round->may_notify)
			Async_Notify(channel, payload);
	}
}

static void
publish(void *argument)
{
	static Statement read_newest = {"SELECT max(last) FROM wisp_private.event_log"};
	Round *round = argument;
	Rows *rows;

	round->packets = 0;
	if (installation_state() < INSTALLATION_PROMOTED)
		return;
	if (round->newest.number < 0)
	{
		round->newest.number = row_bigint(sql_row(&read_newest));
		round->may_notify =
			DatumGetFloat8(OidFunctionCall0(F_PG_NOTIFICATION_QUEUE_USAGE)) < NOTIFY_QUEUE_SHARE;
	}

	rows = move_packets(round);
	round->packets = rows->count;
	if (rows->count < PACKETS_AT_ONCE)
		note_horizon(&round->horizon);
	if (rows->count == 0)
		return;

	while (rows_next(rows))
	{
		round->newest.number = row_bigint(rows);
		send_notices(round, row_texts(rows));
	}
	if (round->may_notify)
		Async_Notify("wisp_events", cursor_print(round->newest));
	settings_commit_durably();
}

/* Trusts nothing that it remembers. */
static void
start_afresh(Round *round)
{
	round->horizon.from = 0;
	round->horizon.running_count = 0;
	round->newest.number = -1;
}

static void
run_round(Round *round)
{
	if (process_transact("publishing events", publish, round) != 0)
	{
		start_afresh(round);
		process_sleep(SECONDS(1));
		pg_atomic_write_u32(&my_database->has_events, 1);
	}
	if (round->packets == PACKETS_AT_ONCE)
		pg_atomic_write_u32(&my_database->has_events, 1);
	for (int i = 0; i < WATCH_BUCKETS; i++)
	{
		if (round->is_watched[i])
			ConditionVariableBroadcast(&shared->watches[i]);
		round->is_watched[i] = false;
	}
}

void
wisp_publisher_main(Datum argument)
{
	Round round = {0};
	TimestampTz next_tick = 0;
	TimestampTz last_round = 0;
	int rounds_in_a_row = 0;

	process_start();
	round.horizon.running =
		MemoryContextAlloc(TopMemoryContext, sizeof(uint64) * GetMaxSnapshotXidCount());
	round.newest.epoch = (int64) pg_prng_uint64(&pg_global_prng_state);
	for (;;)
	{
		bool is_tick = process_check_signals() || GetCurrentTimestamp() >= next_tick;

		if (is_tick)
		{
			next_tick = GetCurrentTimestamp() + SECONDS(settings.publisher_tick);
			start_afresh(&round);
		}
		if (pg_atomic_exchange_u32(&my_database->has_events, 0) == 0 && !is_tick)
		{
			process_sleep(next_tick - GetCurrentTimestamp());
			continue;
		}

		rounds_in_a_row =
			GetCurrentTimestamp() - last_round < GATHERING_TIME ? rounds_in_a_row + 1 : 0;
		run_round(&round);
		if (rounds_in_a_row >= ROUNDS_UNDER_LOAD)
		{
			rounds_in_a_row = ROUNDS_UNDER_LOAD;
			pg_usleep(GATHERING_TIME);
		}
		last_round = GetCurrentTimestamp();
	}
}
