/*
 * Rate limits: a sliding window for each person and tool.
 *
 * Calls are numbered, and one is allowed if the call a whole limit before it has left the window.
 * The key on that number makes the limit hold at any isolation level, with no hot row to update.
 */
#include "base/wisp.h"

#include "action/rate.h"
#include "worker/batch.h"
#include "worker/retention.h"

TimestampTz
rate_resets_at(const Tool *tool, Mandate mandate, bool counts)
{
	static Statement look = {
		"SELECT next, (SELECT leaves_at FROM wisp_private.counted_call"
		"  WHERE partner = $1 AND person = $2 AND tool = $3 AND number = next - $4) "
		"FROM (SELECT coalesce(max(number), 0) + 1 FROM wisp_private.counted_call"
		"  WHERE partner = $1 AND person = $2 AND tool = $3) numbers (next)"};
	static Statement count = {
		"INSERT INTO wisp_private.counted_call (partner, person, tool, number, leaves_at) "
		"VALUES ($1, $2, $3, $4, $5) "
		"ON CONFLICT DO NOTHING"};
	Value partner = value_text(mandate.partner);
	Value person = value_text(mandate.person);
	Value name = value_text(tool->name);

	for (;;)
	{
		Rows *row = sql_row(&look, partner, person, name, value_int(tool->rate_limit));
		int64 number = row_bigint(row);
		TimestampTz leaves_at = row_time(row);
		TimestampTz now = clock_now();

		if (leaves_at > now)
			return leaves_at;
		if (!counts)
			return 0;

		/* The application's next call waits for this row, so no more tools run before we commit. */
		batch_close();
		if (sql_run(&count, partner, person, name, value_bigint(number),
					value_time(now + tool->rate_window))
				->count > 0)
			return 0;
	}
}

static Statement forget_old_calls = {
	"DELETE FROM wisp_private.counted_call WHERE ctid = ANY (ARRAY("
	"  SELECT ctid FROM wisp_private.counted_call WHERE leaves_at < $4 - interval '1 hour'"
	"  ORDER BY leaves_at LIMIT $3))"};

void
rate_init(void)
{
	retention_register(&forget_old_calls);
}
