/*
 * wait_for(): sleeps until a task or an action ends, or needs a person.
 */
#include "base/wisp.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "utils/wait_event.h"

#include "authority/identity.h"
#include "base/argument.h"
#include "event/watch.h"

#define LONGEST_WAIT SECONDS(30)

/* For what no event announces: an expiry, or any change that a standby replays. */
#define LOOK_AGAIN_AFTER (RecoveryInProgress() ? MILLISECONDS(50) : SECONDS(1))

/*
 * Sets the state, and returns whether there is no more to wait for. The permission that starts a
 * task is enough to wait for one's own.
 */
static bool
is_settled(Id id, const char **state)
{
	static Statement find_task = {
		"SELECT state, ended_at IS NOT NULL OR waiting_on = 'grant'"
		"  OR waiting_on = 'approval' AND ("
		"    SELECT state = 'pending_approval' AND deadline > wisp.now()"
		"    FROM wisp_private.action WHERE id = t.action_id) "
		"FROM wisp_private.task t "
		"WHERE id = $1 AND (EXISTS (SELECT FROM wisp.tasks WHERE id = $1) OR EXISTS ("
		"  SELECT FROM wisp_private.viewer() v"
		"  WHERE t.partner = wisp.current_partner() AND t.person = v.person"
		"    AND wisp_private.allows_somewhere(v.reach, 'ai_agents:write')"
		"    AND CASE WHEN t.needs = '[]'"
		"      THEN wisp_private.covers(v.reach, v.within, t.needs, t.within)"
		"      ELSE wisp_private.allows_throughout(v.reach, 'ai_agents:write', t.needs) END))"};
	static Statement find_action = {
		"SELECT state, state NOT IN ('queued', 'running') FROM wisp.actions WHERE id = $1"};
	Rows *row = sql_row(&find_task, value_id(id));

	if (row == NULL && (row = sql_row(&find_action, value_id(id))) == NULL)
		report_not_found("task or action", id_print(id));
	*state = row_text(row);
	return row_bool(row);
}

static void
require_fresh_view(void)
{
	if (TransactionIdIsValid(GetTopTransactionIdIfAny()))
		ereport(ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
				errmsg("cannot wait in a transaction that has written"),
				errdetail("Workers do not see its work until it commits."),
				errhint("Commit, and wait in a new transaction."));
	if (IsolationUsesXactSnapshot())
		ereport(ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
				errmsg("cannot wait above READ COMMITTED"),
				errdetail("The transaction would never see a change."));
}

static Span
argument_timeout(FunctionCallInfo fcinfo, int n)
{
	double span =
		PG_ARGISNULL(n) ? (double) LONGEST_WAIT : interval_microseconds(PG_GETARG_INTERVAL_P(n));

	if (span < 0)
		report_invalid("\"timeout\" cannot be negative");
	return (Span) Min(span, (double) LONGEST_WAIT);
}

SQL_FUNCTION(wisp_wait_for)
{
	TimestampTz give_up_at = GetCurrentTimestamp() + argument_timeout(fcinfo, 1);
	ConditionVariable *watch;
	const char *state;
	Id id;

	identity_mandate();
	arguments_require(fcinfo, 1);
	require_fresh_view();
	id = argument_id(fcinfo, 0);
	watch = &shared->watches[watch_bucket(id_print(id))];

	for (;;)
	{
		Span left = give_up_at - GetCurrentTimestamp();

		/* Before looking, so that an event just after the look still wakes us. */
		ConditionVariablePrepareToSleep(watch);
		if (is_settled(id, &state) || left <= 0)
			break;
		ConditionVariableTimedSleep(watch, (long) (Min(left, LOOK_AGAIN_AFTER) + 999) / 1000,
									PG_WAIT_EXTENSION);
	}
	ConditionVariableCancelSleep();
	PG_RETURN_TEXT_P(cstring_to_text(state));
}
