/*
 * What people do with actions: call a tool, ask what the gate would say, cancel, and resolve.
 */
#include "base/wisp.h"

#include "funcapi.h"

#include "action/approval.h"
#include "action/idempotency.h"
#include "authority/identity.h"
#include "base/argument.h"
#include "base/json.h"

/* From the arguments name, arguments and grant_id. */
static Call
read_call(FunctionCallInfo fcinfo, Occasion occasion)
{
	Call call = {occasion, identity_authority(argument_id(fcinfo, 2))};

	arguments_require(fcinfo, 1);
	call.tool_name = argument_keyword(fcinfo, 0);
	call.arguments = PG_ARGISNULL(1) ? json_parse("{}") : argument_object(fcinfo, 1);
	return call;
}

SQL_FUNCTION(wisp_call_tool)
{
	Call call = read_call(fcinfo, OCCASION_PROPOSAL);
	Action action = {id_new()};
	Id id = idempotency_claim(call.authority->mandate, "call_tool", argument_host_id(fcinfo, 3),
							  call.tool_name, call.arguments, action.id);

	if (!id_equal(id, action.id))
		return id_datum(id);
	if (tool_get(call.tool_name) == NULL)
		report_not_found("tool", call.tool_name);
	if (action_admit(&action, &call, gate_check(&call)))
		action_queue(&action, LANE_SHARED);
	actions_save(list_make1(&action));
	return id_datum(id);
}

SQL_FUNCTION(wisp_explain_call)
{
	Call call = read_call(fcinfo, OCCASION_EXPLANATION);
	ListCell *cell;

	gate_check(&call);
	InitMaterializedSRF(fcinfo, 0);
	foreach (cell, call.checks)
	{
		const CheckResult *check = lfirst(cell);

		rows_return((ReturnSetInfo *) fcinfo->resultinfo,
					VALUE_LIST(value_text(check->name), value_bool(check->is_ok),
							   value_text(check->detail)));
	}
	return (Datum) 0;
}

static Action *
lock_visible_action(const Mandate *viewer, Id id)
{
	static Statement find = {"SELECT FROM wisp.actions WHERE id = $1"};
	Action *action =
		sql_run(&find, value_id(id))->count > 0 ? action_lock(id, viewer->partner) : NULL;

	if (action == NULL)
		report_not_found("action", id_print(id));
	action_meet_deadline(action);
	return action;
}

static Datum
save_and_return_state(Action *action)
{
	actions_save(list_make1(action));
	return CStringGetTextDatum(action_state_names[action->state]);
}

SQL_FUNCTION(wisp_cancel_action)
{
	Mandate viewer = identity_mandate();
	Action *action;

	arguments_require(fcinfo, 1);
	action = lock_visible_action(&viewer, argument_id(fcinfo, 0));
	if (strcmp(action->mandate.person, viewer.person) != 0)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("only the person that an action is for can cancel it"));
	if (action_is_out(action))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot cancel a command that an executor has claimed"));
	if (!action_has_ended(action))
		action_withhold(action, ACTION_CANCELLED, "a person cancelled it");
	return save_and_return_state(action);
}

SQL_FUNCTION(wisp_resolve_action)
{
	const Authority *viewer = identity_authority(NO_ID);
	Action *action;

	arguments_require(fcinfo, 2);
	action = lock_visible_action(&viewer->mandate, argument_id(fcinfo, 0));
	if (!viewer_covers(viewer->reach, viewer->mandate.within, action->needs,
					   action->mandate.within))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("resolving an action takes the tool's permission over its targets"));
	if (action->state != ACTION_UNCERTAIN)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot resolve an action that is not uncertain"),
				errdetail("Its state is \"%s\".", action_state_names[action->state]));

	/* To a task, a step with no result has not run. */
	if (PG_GETARG_BOOL(1) && action->result == NULL)
		action->result = json_parse("null");
	action_move(action, PG_GETARG_BOOL(1) ? ACTION_SUCCEEDED : ACTION_FAILED,
				psprintf("%s found that it %s effect", viewer->name,
						 PG_GETARG_BOOL(1) ? "took" : "had no"));
	return save_and_return_state(action);
}
