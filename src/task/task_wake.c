/*
 * What wakes a parked task, besides its timer; and forgetting old tasks.
 */
#include "base/wisp.h"

#include "signal/signal.h"
#include "task/task.h"
#include "worker/retention.h"

static void
wake_all(const char *partner, Rows *ids)
{
	while (rows_next(ids))
		queue_add(&task_handler, partner, row_id(ids), LANE_SHARED);
}

/* Whoever made it so held its action's lock, which the caller has now. */
static bool
is_stopping(Id task_id)
{
	static Statement find = {"SELECT FROM wisp_private.task WHERE id = $1 AND state = 'stopping'",
							 STATEMENT_CURRENT};

	return sql_run(&find, value_id(task_id))->count > 0;
}

static void
on_action_change(Action *action)
{
	if (!id_is_set(action->task_id) || action->state == ACTION_RUNNING)
		return;

	/* A command that comes back unanswered could be claimed again before the task looks. */
	if (action->is_command && action->state == ACTION_QUEUED && is_stopping(action->task_id))
		action_withhold(action, ACTION_CANCELLED, "its task is stopping");
	else
		queue_add(&task_handler, action->mandate.partner, action->task_id, LANE_SHARED);
}

static void
on_signal_change(const char *partner, const char *key)
{
	static Statement find = {
		"SELECT id FROM wisp_private.task WHERE partner = $1 AND signal_key = $2"};

	wake_all(partner, sql_run(&find, value_text(partner), value_text(key)));
}

static void
wake_mandate(Mandate mandate, const char *waiting_on)
{
	static Statement find = {
		"SELECT id FROM wisp_private.task "
		"WHERE waiting_on IS NOT NULL AND partner = $1 AND person = $2"
		"  AND ($3 IS NULL OR grant_id = $3) AND ($4 IS NULL OR waiting_on = $4)",
		STATEMENT_CURRENT};

	wake_all(mandate.partner,
			 sql_run(&find, value_text(mandate.partner), value_text(mandate.person),
					 value_id(mandate.grant_id), value_text(waiting_on)));
}

static void
on_authority_ended(Mandate mandate, const char *reason)
{
	wake_mandate(mandate, NULL);
}

static void
on_authority_resumed(Mandate mandate)
{
	wake_mandate(mandate, waiting_on_names[WAITING_ON_GRANT]);
}

static Statement forget_old_tasks = {
	"WITH old AS (SELECT id, partner FROM wisp_private.task WHERE id < $2 AND ended_at < $1"
	"  ORDER BY id LIMIT $3), "
	"actions AS (DELETE FROM wisp_private.action a USING old"
	"  WHERE (a.partner, a.task_id) = (old.partner, old.id)), "
	"records AS (DELETE FROM wisp_private.task_record"
	"  WHERE task_id = ANY (ARRAY(SELECT id FROM old))), "
	"keys AS (DELETE FROM wisp_private.idempotency_key"
	"  WHERE subject = ANY (ARRAY(SELECT id FROM old))) "
	"DELETE FROM wisp_private.task WHERE id = ANY (ARRAY(SELECT id FROM old))"};

void
task_init(void)
{
	queue_register(&task_handler);
	action_on_change(on_action_change);
	signal_on_change(on_signal_change);
	authority_on_ended(on_authority_ended);
	authority_on_resumed(on_authority_resumed);
	retention_register(&forget_old_tasks);
}
