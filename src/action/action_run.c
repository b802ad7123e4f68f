/*
 * Proposing, releasing and running actions, and the coordinator's part in that.
 */
#include "base/wisp.h"

#include "action/approval.h"
#include "authority/record.h"
#include "authority/sandbox.h"
#include "base/json.h"
#include "worker/batch.h"

static void
describe(Action *action, const Call *call)
{
	const Tool *tool = call->tool;

	action->mandate = call->authority->mandate;
	action->agent = call->agent;
	action->tool = call->tool_name;
	action->arguments = call->arguments;
	action->needs = call->needs;
	action->is_command = tool != NULL && tool->run == NULL;
	action->result_is_about_targets = tool != NULL && tool->handler == NULL &&
									  !reach_is_empty(call->needs) &&
									  !action->arguments_quote_results;
	action->access_epoch = call->authority->access_epoch;
	action->route = action->is_command && call->records != NIL
						? ((Record *) linitial(call->records))->id
						: NULL;
	if (action->created_at == 0)
		action->created_at = clock_now();
}

bool
action_admit(Action *action, const Call *call, Verdict verdict)
{
	describe(action, call);
	if (verdict != VERDICT_PASS)
		action_move(action, ACTION_DENIED, call->reason);
	else if (call->approval != APPROVAL_NONE)
		approval_ask(action, call);
	else
		return true;
	return false;
}

static void
hold(Action *action)
{
	queue_add(&action_handler, action->mandate.partner, action->id, LANE_HELD);
	if (action->deadline != 0)
		queue_add_at(&action_handler, action->mandate.partner, action->id, action->deadline);
	if (action->state == ACTION_RUNNING)
		action_move(action, ACTION_QUEUED, NULL);
}

Verdict
action_recheck(const Action *action, Authority *authority, Call *call)
{
	Verdict verdict;

	*call = (Call){OCCASION_RELEASE, authority, action->agent, action->tool, action->arguments};
	call->is_approved = action->approval.state == APPROVAL_APPROVED;
	verdict = gate_check(call);
	if (verdict == VERDICT_PASS && call->is_approved)
		call->reason = approval_shortfall(action, call);
	else if (verdict == VERDICT_PASS && action->claims > 0 && call->approval != APPROVAL_NONE)
		call->reason = "the call now needs approval";
	if (verdict == VERDICT_PASS && action->is_command != (call->tool->run == NULL))
		call->reason = "the tool was replaced";
	return verdict == VERDICT_PASS && call->reason != NULL ? VERDICT_DENY : verdict;
}

bool
action_release(Action *action, const Call *call, Verdict verdict)
{
	if (verdict == VERDICT_SWITCHED_OFF)
		hold(action);
	else if (verdict == VERDICT_MUST_RUN_ALONE)
		queue_add(&action_handler, action->mandate.partner, action->id, LANE_ALONE);
	else if (verdict == VERDICT_DENY)
		action_withhold(action, ACTION_DENIED, call->reason);
	else if (call->is_approved)
	{
		describe(action, call);
		return true;
	}
	else
		return action_admit(action, call, verdict);
	return false;
}

typedef struct Execution
{
	const Call *call;
	Jsonb *result;
} Execution;

static void
run_tool(void *argument)
{
	Execution *execution = argument;
	const Call *call = execution->call;

	execution->result = call->tool->run(call->tool, call->arguments);
	json_check_limits(execution->result, MAX_RESULT_BYTES, "result");
}

void
action_execute(Action *action, const Call *call)
{
	const Tool *tool = call->tool;
	Execution execution = {call};
	Sandbox sandbox = {
		tool->name,        call->authority, tool->tier == TIER_READS ? NULL : tool->permission,
		tool->search_path, tool->timeout,   run_tool,
		&execution};

	switch (sandbox_run(&sandbox))
	{
		case SANDBOX_DONE:
			action->result = execution.result;
			action_move(action, ACTION_SUCCEEDED, NULL);
			break;
		case SANDBOX_FAILED:
			action_move(action, ACTION_FAILED, sandbox.error);
			break;
		case SANDBOX_MUST_RUN_ALONE:
			action_queue(action, LANE_ALONE);
			break;
	}
}

static void
advance(Action *action, Authority *authority)
{
	Call call;

	if (action_meet_deadline(action) || action->state == ACTION_PENDING_APPROVAL ||
		action_is_out(action))
		return;

	/* It had started alone, and was put off. */
	if (action->state == ACTION_RUNNING && batch_is_shared())
		queue_add(&action_handler, action->mandate.partner, action->id, LANE_ALONE);
	else if (!action_release(action, &call, action_recheck(action, authority, &call)))
		return;
	else if (action->is_command)
		action->is_to_be_offered = true;
	else
		action_execute(action, &call);
}

static void *
decide(List *work)
{
	List *actions = actions_load(queue_subjects(work));
	List *mandates = NIL;
	List *authorities;
	ListCell *cell;

	foreach (cell, actions)
	{
		if (action_has_ended(lfirst(cell)))
			actions = foreach_delete_current(actions, cell);
		else
			mandates = lappend(mandates, &((Action *) lfirst(cell))->mandate);
	}
	authorities = authority_load_for_batch(mandates);
	foreach (cell, actions)
	{
		Action *action = lfirst(cell);

		if (batch_admit(queue_work_for(work, action->id)))
			advance(action, list_nth(authorities, foreach_current_index(cell)));
	}
	return actions;
}

static void
store(void *actions)
{
	actions_save(actions);
}

static void
begin(const Work *work)
{
	Action *action = action_try_lock(work->subject);

	if (action == NULL || action->is_command || action->state != ACTION_QUEUED)
		return;
	if (!action_meet_deadline(action))
		action_move(action, ACTION_RUNNING, NULL);
	actions_save(list_make1(action));
}

static void
abandon(const Work *work, const char *reason)
{
	Action *action = action_lock(work->subject, work->partner);

	if (action == NULL || action_has_ended(action) || action_is_out(action))
		return;
	action_withhold(action, ACTION_FAILED, reason);
	actions_save(list_make1(action));
}

const WorkHandler action_handler = {"action", decide, store, begin, abandon};
