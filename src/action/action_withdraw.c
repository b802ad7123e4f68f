/*
 * Ending actions because what they depend on has gone, and forgetting old ones.
 */
#include "base/wisp.h"

#include "action/action.h"
#include "worker/installation.h"
#include "worker/retention.h"

/* The rows hold ids. Each action is looked at again once it is locked. */
static void
for_each_live_action(Rows *rows, void (*function)(Action *, const char *), const char *reason)
{
	foreach_row (rows)
	{
		Action *action = action_lock(row_id(rows), NULL);

		if (action != NULL && !action_has_ended(action))
		{
			function(action, reason);
			actions_save(list_make1(action));
		}
	}
}

static void
withdraw(Action *action, const char *reason)
{
	if (!action_is_out(action))
		action_withhold(action,
						action->state == ACTION_PENDING_APPROVAL ? ACTION_CANCELLED : ACTION_DENIED,
						reason);
}

static void
withdraw_mandate(Mandate mandate, const char *reason)
{
	static Statement find = {
		"SELECT id FROM wisp_private.action WHERE ended_at IS NULL AND partner = $1"
		"  AND person = $2 AND ($3 IS NULL OR grant_id = $3) ORDER BY id"};

	for_each_live_action(sql_run(&find, value_text(mandate.partner), value_text(mandate.person),
								 value_id(mandate.grant_id)),
						 withdraw, reason);
}

void
actions_withdraw_tool(const char *tool, bool only_if_asked, const char *reason)
{
	static Statement find = {
		"SELECT id FROM wisp_private.action "
		"WHERE ended_at IS NULL AND tool = $1 AND (approval IS NOT NULL OR NOT $2) ORDER BY id",
		STATEMENT_SCANNING};

	for_each_live_action(sql_run(&find, value_text(tool), value_bool(only_if_asked)), withdraw,
						 reason);
}

void
actions_withdraw_agent(const char *agent, const char *reason)
{
	static Statement find = {
		"SELECT id FROM wisp_private.action WHERE ended_at IS NULL AND agent = $1 ORDER BY id",
		STATEMENT_SCANNING};

	for_each_live_action(sql_run(&find, value_text(agent)), withdraw, reason);
}

static void
withdraw_kind(const char *kind)
{
	static Statement find = {
		"SELECT id FROM wisp_private.action "
		"WHERE ended_at IS NULL AND (tool IN ('get_' || $1, 'list_' || $1) OR tool IN ("
		"  SELECT name FROM wisp_private.tool, jsonb_each_text(targets) WHERE value = $1))"
		"  ORDER BY id",
		STATEMENT_SCANNING};

	for_each_live_action(sql_run(&find, value_text(kind)), withdraw,
						 psprintf("kind \"%s\" was dropped", kind));
}

static void
doubt_command(Action *action, const char *reason)
{
	const Tool *tool = tool_get(action->tool);

	if (action->state == ACTION_QUEUED && (tool == NULL || !tool->is_idempotent))
		action_move(action, ACTION_UNCERTAIN, reason);
}

static void
doubt_commands(void)
{
	static Statement find = {
		"SELECT id FROM wisp_private.action "
		"WHERE ended_at IS NULL AND is_command AND state = 'queued' ORDER BY id",
		STATEMENT_SCANNING};

	for_each_live_action(sql_run(&find), doubt_command,
						 "the server that this one took over from may have handed it out");
}

/* A task's actions go with the task. */
static Statement forget_old_actions = {
	"WITH old AS (SELECT id FROM wisp_private.action"
	"  WHERE id < $2 AND ended_at < $1 AND task_id IS NULL ORDER BY id LIMIT $3), "
	"keys AS (DELETE FROM wisp_private.idempotency_key"
	"  WHERE subject = ANY (ARRAY(SELECT id FROM old))) "
	"DELETE FROM wisp_private.action WHERE id = ANY (ARRAY(SELECT id FROM old))"};

void
action_init(void)
{
	queue_register(&action_handler);
	authority_on_ended(withdraw_mandate);
	kind_on_dropped(withdraw_kind);
	installation_on_take_over(doubt_commands);
	retention_register(&forget_old_actions);
}
