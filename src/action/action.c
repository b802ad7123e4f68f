/*
 * The states of an action, and what follows from entering each.
 */
#include "base/wisp.h"

#include "action/action.h"
#include "action/approval.h"
#include "base/hook.h"
#include "event/outbox.h"

#define MOST_CLAIMS 3

typedef void (*ChangeFunction)(Action *action);

const char *const action_state_names[] = {"pending_approval", "queued",    "running",  "succeeded",
										  "failed",           "denied",    "rejected", "expired",
										  "cancelled",        "uncertain", NULL};

static Hook(ChangeFunction) change_hook;

void
action_on_change(ChangeFunction function)
{
	hook_add(change_hook, function);
}

void
action_move(Action *action, ActionState state, const char *reason)
{
	bool is_stored = ItemPointerIsValid(&action->location);
	const char *name = action_state_names[state];

	action->state = state;
	action->reason = reason;
	action->is_changed = true;
	if (action_has_ended(action))
	{
		action->ended_at = clock_now();
		action->deadline = 0;
		if (action->approval.state == APPROVAL_PENDING)
			approval_close(action, state == ACTION_EXPIRED ? APPROVAL_EXPIRED : APPROVAL_CANCELLED);
	}
	else if (action->deadline != 0 && (state == ACTION_PENDING_APPROVAL || action->is_command))
		queue_add_at(&action_handler, action->mandate.partner, action->id, action->deadline);

	/* Nobody can be listening to the channel of an action that a task has only now made. */
	event_emit(&(Event){"action", name, action->mandate.partner, action->id,
						list_make1((char *) action->mandate.person), .state = name,
						.facts = {{"tool", action->tool}, {"task_id", id_print(action->task_id)}},
						.tells_subject_channel = is_stored || !id_is_set(action->task_id)});
	if (is_stored)
		hook_call(change_hook, action);
}

void
action_queue(Action *action, Lane lane)
{
	bool is_stored = ItemPointerIsValid(&action->location);

	/*
	 * A coordinator looks at a stored command too: a refusal need not wait for an executor, and a
	 * claim may take an earlier offer, and drop it, before this transaction commits.
	 */
	if (!action->is_command || is_stored)
		queue_add(&action_handler, action->mandate.partner, action->id,
				  action->is_command ? LANE_SHARED : lane);
	if (action->is_command)
	{
		/* Handing it back does not make an approval last longer. */
		bool counts_from_approval =
			action->approval.state == APPROVAL_APPROVED && action->claims == 0;

		action->deadline =
			(counts_from_approval ? action->approval.decided_at : clock_now()) + RELEASE_WINDOW;
		action->is_to_be_offered = true;
	}
	if (action->is_command || action->state != ACTION_QUEUED || !is_stored)
		action_move(action, ACTION_QUEUED, NULL);
}

static void
lose_command(Action *action, const char *reason)
{
	const Tool *tool = tool_get(action->tool);

	if (tool != NULL && tool->is_idempotent && action->claims < MOST_CLAIMS)
		action_queue(action, LANE_SHARED);
	else if (tool != NULL && tool->tier == TIER_READS)
		action_move(action, ACTION_FAILED, reason);
	else
		action_move(action, ACTION_UNCERTAIN, reason);
}

bool
action_meet_deadline(Action *action)
{
	if (action->deadline == 0 || action->deadline > clock_now())
		return false;
	if (action->state == ACTION_PENDING_APPROVAL)
		action_move(action, ACTION_EXPIRED, "nobody decided in time");
	else if (action_is_out(action))
		lose_command(action, "the executor did not answer before its lease ended");
	else if (action->state == ACTION_QUEUED)
		action_withhold(action, ACTION_EXPIRED,
						action->is_command ? "no executor claimed it in time"
										   : "it was not released in time");
	else
		return false;
	return true;
}

void
action_withhold(Action *action, ActionState state, const char *reason)
{
	const Tool *tool = action->claims > 0 ? tool_get(action->tool) : NULL;

	if (action->claims > 0 && (tool == NULL || tool->tier != TIER_READS))
		action_move(action, ACTION_UNCERTAIN,
					psprintf("an executor did not answer, and it was not sent again: %s", reason));
	else
		action_move(action, state, reason);
}
