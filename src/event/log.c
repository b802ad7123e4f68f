/*
 * The numbered event log: reading it from a cursor, and forgetting its oldest part.
 */
#include "base/wisp.h"

#include "access/xlog.h"
#include "funcapi.h"

#include "base/argument.h"
#include "base/sql.h"
#include "base/text.h"
#include "event/cursor.h"
#include "event/log.h"
#include "worker/retention.h"

#define MOST_EVENTS 100000
#define DEFAULT_EVENTS 1000
#define CURSOR_DIGITS 16

char *
cursor_print(Cursor cursor)
{
	return psprintf("%016llx-%016llx", (unsigned long long) cursor.number,
					(unsigned long long) cursor.epoch);
}

static Cursor
cursor_parse(const char *text)
{
	Cursor cursor = {0};

	if (strlen(text) == 2 * CURSOR_DIGITS + 1)
		cursor = (Cursor){(int64) strtou64(text, NULL, 16),
						  (int64) strtou64(text + CURSOR_DIGITS + 1, NULL, 16)};
	if (cursor.number <= 0 || strcmp(text, cursor_print(cursor)) != 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"cursor\" is not a cursor: \"%s\"", text_clip(text, MAX_ID_BYTES)),
				errhint("Pass the cursor of an event, or NULL to start at the oldest."));
	return cursor;
}

static void
report_history_lost(void)
{
	ereport(
		ERROR, errcode(ERRCODE_WISP_HISTORY_LOST), errmsg("the events after this cursor are lost"),
		errdetail(
			"They were deleted for their age, or the cursor is from before a failover or restore, or from another log."),
		errhint("Read the present state from the views, and start again from a NULL cursor."));
}

static void
check_cursor(Cursor cursor)
{
	static Statement find_packet = {
		"SELECT epoch = $2 AND ($1 = last OR $1 > last - cardinality(events)) "
		"FROM wisp_private.event_log WHERE last >= $1 ORDER BY last LIMIT 1"};
	Rows *row = sql_row(&find_packet, value_bigint(cursor.number), value_bigint(cursor.epoch));

	/* A standby may only be behind. */
	if (row != NULL ? !row_bool(row) : !RecoveryInProgress())
		report_history_lost();
}

SQL_FUNCTION(wisp_events_after)
{
	static Statement read_events = {
		"SELECT number, epoch, event ->> 0, (event ->> 1)::uuid, partner,"
		"  ARRAY(SELECT jsonb_array_elements_text(event -> 2)), at, event -> 3 "
		"FROM ("
		"  SELECT last - cardinality(events) + n AS number, epoch, at, partner, event::jsonb"
		"  FROM (SELECT * FROM wisp_private.event_log WHERE last > $1 ORDER BY last) packet,"
		"    unnest(events) WITH ORDINALITY AS unpacked (event, n)"
		"  WHERE last - cardinality(events) + n > $1 LIMIT $2) page "
		"ORDER BY number"};
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	int limit = PG_ARGISNULL(1) ? DEFAULT_EVENTS : argument_count(fcinfo, 1, MOST_EVENTS);
	Cursor after = PG_ARGISNULL(0) ? (Cursor){0} : cursor_parse(argument_keyword(fcinfo, 0));
	Rows *rows = sql_run(&read_events, value_bigint(after.number), value_bigint(limit));

	/* Afterwards, so that retention cannot open a gap between the check and the read. */
	if (after.number > 0)
		check_cursor(after);

	InitMaterializedSRF(fcinfo, 0);
	while (rows_next(rows))
	{
		Cursor cursor;

		cursor.number = row_bigint(rows);
		cursor.epoch = row_bigint(rows);
		rows->datums[1] = CStringGetTextDatum(cursor_print(cursor));
		tuplestore_putvalues(result->setResult, result->setDesc, rows->datums + 1, rows->nulls + 1);
	}
	return (Datum) 0;
}

/*
 * The last packet to go stays as an empty row, so that numbering goes on from it and a listener
 * that had read to its end is not told that it missed something.
 */
static Statement forget_old_events = {
	"WITH oldest AS (SELECT last, at FROM wisp_private.event_log ORDER BY last LIMIT $3 + 1), "
	"edge AS ("
	"  SELECT max(last) AS last FROM oldest"
	"  WHERE last < ALL (SELECT last FROM oldest WHERE at >= $1)), "
	"emptied AS ("
	"  UPDATE wisp_private.event_log SET events = '{}', partner = ''"
	"  WHERE last = (SELECT last FROM edge) AND events <> '{}') "
	"DELETE FROM wisp_private.event_log WHERE last < (SELECT last FROM edge)"};

void
log_init(void)
{
	retention_register(&forget_old_events);
}
