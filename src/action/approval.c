/*
 * Approvals: a person approves one exact call, once.
 */
#include "base/wisp.h"

#include "action/approval.h"
#include "authority/identity.h"
#include "authority/record.h"
#include "base/argument.h"
#include "base/json.h"
#include "base/text.h"
#include "event/outbox.h"

#define MAX_SUMMARY_BYTES 1000

const char *const approval_state_names[] = {"not_asked", "pending",   "approved", "rejected",
											"expired",   "cancelled", NULL};

/* The action's id is in it, so that the digest of one card fits no other. */
static char *
digest_for(const Action *action, const Tool *tool, Jsonb *arguments)
{
	return digest_of(id_print(action->id), tool->version, json_print(arguments),
					 action->mandate.partner, action->mandate.person,
					 id_print(action->mandate.grant_id));
}

static bool
is_target(const Tool *tool, const char *argument)
{
	ListCell *cell;

	foreach (cell, tool->targets)
		if (strcmp(((KindedArgument *) lfirst(cell))->name, argument) == 0)
			return true;
	return false;
}

/* Such as: restart_service on web-1, service "nginx" */
static const char *
summarize(const Call *call, const List *labels)
{
	StringInfoData summary;
	ListCell *cell;

	initStringInfo(&summary);
	appendStringInfoString(&summary, call->tool->name);
	foreach (cell, labels)
		appendStringInfo(&summary, "%s%s", foreach_current_index(cell) == 0 ? " on " : ", ",
						 (char *) lfirst(cell));
	foreach_member (argument, json_root(call->arguments))
		if (!is_target(call->tool, argument.key))
			appendStringInfo(&summary, ", %s %s", argument.key,
							 json_print(JsonbValueToJsonb(argument.value)));
	return summary.len > MAX_SUMMARY_BYTES
			   ? psprintf("%s...", text_clip(summary.data, MAX_SUMMARY_BYTES))
			   : summary.data;
}

static void
emit(const Action *action, const char *verb, List *recipients)
{
	event_emit(&(Event){"approval", verb, action->mandate.partner, action->id, recipients,
						.state = approval_state_names[action->approval.state],
						.facts = {{"approval", approval_kind_names[action->approval.kind]},
								  {"tool", action->tool},
								  {"task_id", id_print(action->task_id)}}});
}

void
approval_ask(Action *action, const Call *call)
{
	Approval *approval = &action->approval;
	ListCell *cell;

	*approval = (Approval){call->approval, APPROVAL_PENDING,
						   digest_for(action, call->tool, call->arguments)};
	foreach (cell, call->records)
	{
		const Record *record = lfirst(cell);

		approval->target_labels =
			lappend(approval->target_labels,
					text_clip(record->label != NULL ? record->label : record->id, MAX_ID_BYTES));
	}
	approval->summary = summarize(call, approval->target_labels);
	approval->decider_needs = call->decider_needs;
	approval->expires_at = action->deadline = clock_now() + call->tool->approval_ttl;
	action_move(action, ACTION_PENDING_APPROVAL, NULL);
	emit(action, "required", call->deciders);
}

void
approval_close(Action *action, ApprovalState state)
{
	action->approval.state = state;
	action->approval.decided_at = clock_now();
	emit(action, approval_state_names[state], list_make1((char *) action->mandate.person));
}

const char *
approval_shortfall(const Action *action, const Call *call)
{
	if (strcmp(action->approval.digest, digest_for(action, call->tool, call->arguments)) != 0)
		return "the tool was replaced after it was approved";
	if (call->approval > action->approval.kind)
		return "the call now needs four-eyes approval";
	if (call->approval == APPROVAL_FOUR_EYES &&
		!reach_contains(action->approval.decider_needs, call->decider_needs))
		return "the call now reaches further than what was approved";
	return NULL;
}

bool
viewer_covers(const Reach *reach, const char *within, const Reach *needs, const char *work_within)
{
	if (!reach_is_empty(needs))
		return reach_contains(reach, needs);
	return !reach_is_empty(reach) && (within == NULL || text_same(within, work_within));
}

SQL_FUNCTION(wisp_viewer_covers)
{
	PG_RETURN_BOOL(!PG_ARGISNULL(0) && !PG_ARGISNULL(2) &&
				   viewer_covers(PG_GETARG_REACH(0), argument_text(fcinfo, 1), PG_GETARG_REACH(2),
								 argument_text(fcinfo, 3)));
}

/* As wisp.approvals has it: others see a card only if it is theirs to decide. */
static bool
is_in_sight(const Action *action, const Authority *viewer)
{
	const Mandate *own = &viewer->mandate;

	if (action->approval.state == APPROVAL_NOT_ASKED ||
		strcmp(action->mandate.partner, own->partner) != 0)
		return false;
	if (strcmp(action->mandate.person, own->person) == 0)
		return viewer_covers(viewer->reach, own->within, action->needs, action->mandate.within);
	return action->approval.kind == APPROVAL_FOUR_EYES &&
		   reach_contains(viewer->reach, action->approval.decider_needs);
}

/* The first decision wins: a later one waits for the lock, and finds nothing pending. */
static Action *
lock_for_decision(const Authority *decider, Id id)
{
	Action *action = action_lock(id, decider->mandate.partner);

	if (action == NULL || !is_in_sight(action, decider))
		report_not_found("approval", id_print(id));
	if (action->approval.state != APPROVAL_PENDING || action->deadline <= clock_now())
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the approval is no longer pending"),
				errdetail("It is %s.", action->approval.state == APPROVAL_PENDING
										   ? "expired"
										   : approval_state_names[action->approval.state]));
	if (action->approval.kind == APPROVAL_FOUR_EYES &&
		strcmp(action->mandate.person, decider->mandate.person) == 0)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("a four-eyes approval is for a second person to decide"),
				errhint("To withdraw your own request, call wisp.cancel_action()."));
	action->approval.decided_by = decider->mandate.person;
	return action;
}

SQL_FUNCTION(wisp_approve)
{
	const Authority *decider = identity_authority(NO_ID);
	const Tool *tool;
	Action *action;

	arguments_require(fcinfo, 2);
	action = lock_for_decision(decider, argument_id(fcinfo, 0));
	if (strcmp(action->approval.digest, argument_keyword(fcinfo, 1)) != 0)
		ereport(ERROR, errcode(ERRCODE_WISP_DIGEST_MISMATCH),
				errmsg("\"digest\" is not the digest of this call"));
	tool = tool_get(action->tool);
	if (tool == NULL ||
		strcmp(action->approval.digest, digest_for(action, tool, action->arguments)) != 0)
		ereport(ERROR, errcode(ERRCODE_WISP_DIGEST_MISMATCH),
				errmsg("the tool has changed since approval was asked for"),
				errhint("Reject this call, and make it again."));
	if (action->approval.kind == APPROVAL_FOUR_EYES)
		identity_require_step_up(decider);

	approval_close(action, APPROVAL_APPROVED);
	action->deadline = clock_now() + RELEASE_WINDOW;
	action_queue(action, LANE_SHARED);
	actions_save(list_make1(action));
	PG_RETURN_TEXT_P(cstring_to_text(approval_state_names[APPROVAL_APPROVED]));
}

SQL_FUNCTION(wisp_reject)
{
	const Authority *decider = identity_authority(NO_ID);
	const char *reason = argument_text(fcinfo, 1);
	Action *action;

	arguments_require(fcinfo, 1);
	action = lock_for_decision(decider, argument_id(fcinfo, 0));
	approval_close(action, APPROVAL_REJECTED);
	action_move(action, ACTION_REJECTED, reason != NULL ? reason : "a person rejected it");
	actions_save(list_make1(action));
	PG_RETURN_TEXT_P(cstring_to_text(approval_state_names[APPROVAL_REJECTED]));
}
