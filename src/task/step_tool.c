/*
 * A tool step: one action; or with "expect" and "within", a read that repeats until it satisfies.
 */
#include "base/wisp.h"

#include "action/protect.h"
#include "action/target.h"
#include "base/json.h"
#include "base/text.h"
#include "task/task.h"
#include "worker/batch.h"

#define FIRST_PAUSE SECONDS(1)
#define LONGEST_PAUSE MINUTES(5)

typedef struct ToolStep
{
	const char *tool;
	Template *arguments;
	ApprovalKind approval; /* the least, whatever the tool's tier */
	Path *expect;
	Span within;
} ToolStep;

static void
compile(Step *step, const JsonbValue *json, const Scope *scope, const char *field)
{
	ToolStep *details = step->details = palloc0(sizeof(ToolStep));
	const JsonbValue *arguments = json_member(json, "arguments");
	const char *approval = recipe_text(json, "approval", field);
	Scope afterwards = *scope;

	details->tool = text_identifier(recipe_text(json, "tool", field), psprintf("%s.tool", field));
	if (arguments != NULL && !json_is_object(arguments))
		report_invalid("\"%s.arguments\" must be an object", field);
	details->arguments =
		template_compile(arguments != NULL ? arguments : json_root(json_parse("{}")), scope,
						 psprintf("%s.arguments", field));
	if (approval != NULL)
		details->approval =
			text_choice(approval, approval_kind_names, psprintf("%s.approval", field));

	afterwards.visible_steps++;
	if (json_member(json, "expect") != NULL)
		details->expect =
			path_compile(json_member(json, "expect"), &afterwards, psprintf("%s.expect", field));
	step->can_fall_short |= details->expect != NULL;
	details->within = recipe_span(json, "within", field);
	if (details->within != 0 && details->expect == NULL)
		report_invalid("\"%s.within\" needs \"expect\"", field);
}

static void
check(const Step *step, const char *field)
{
	const ToolStep *details = step->details;
	const Tool *tool = tool_get(details->tool);
	const char *problem;
	List *keys;

	if (tool == NULL)
		report_invalid("\"%s.tool\" names \"%s\", which is not a registered tool", field,
					   details->tool);
	if (details->within != 0 && tool->tier != TIER_READS)
		report_invalid("\"%s.within\" repeats the tool, so it must be tier 1", field);
	if (template_keys(details->arguments, &keys) &&
		(problem = schema_check_keys(tool->schema, keys)) != NULL)
		report_invalid("\"%s.arguments\" does not fit tool \"%s\": %s", field, tool->name, problem);
}

/* Whatever the inputs alone decide is checked before the task exists. */
static void
foresee(Task *task, const Step *step)
{
	const ToolStep *details = step->details;
	const Tool *tool = tool_get(details->tool);
	const char *refusal;
	Targets targets = {0};

	if (tool == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("recipe \"%s\" needs tool \"%s\", which is not available", task->recipe_name,
					   details->tool),
				errhint("Register the tool, and the kinds of its targets."));
	if ((tool->targets == NIL && tool->protected_arguments == NIL) ||
		(targets.arguments = template_fill_early(details->arguments, task->inputs)) == NULL)
		return;

	targets.known = task->new_records;
	targets_find(&targets, tool, task->authority, PERMISSION_TO_START);
	if (targets.refusal != NULL)
		ereport(
			ERROR,
			errcode(targets.is_hidden ? ERRCODE_NO_DATA_FOUND : ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("%s", targets.refusal));
	task_add_records(task, targets.records);

	/* With targets still unknown, we cannot tell whose list applies. The gate will. */
	if (tool->targets != NIL && targets.records == NIL)
		return;
	if ((refusal = protect_refusal(tool, task->mandate.partner, targets.arguments,
								   targets.records)) != NULL)
		ereport(ERROR, errcode(ERRCODE_WISP_PROTECTED), errmsg("%s", refusal));
}

static StepResult
end_step(Task *task, TaskState state, Outcome outcome, const char *what)
{
	return task_end(task, state, outcome, psprintf("step \"%s\": %s", task->phase, what));
}

static StepResult
wait_for_switch(Task *task)
{
	task_yield(task, LANE_HELD);
	return task_park(task, WAITING_ON_SWITCH, 0);
}

/* The others were noted when the task started. */
static bool
has_late_target(const ToolStep *details, const Tool *tool)
{
	ListCell *cell;

	foreach (cell, tool->targets)
		if (!template_member_is_early(details->arguments, ((KindedArgument *) lfirst(cell))->name))
			return true;
	return false;
}

/* Gives the task its action, unless it must stop first. */
static StepResult
propose(Task *task, const Step *step)
{
	const ToolStep *details = step->details;
	Facts facts = task_facts(task);
	Call call = {OCCASION_PROPOSAL, task->authority, task->recipe->agent, details->tool, NULL,
				 details->approval};
	Action *action;
	Verdict verdict;
	const char *excess;

	if (!batch_has_room())
		return task_yield(task, LANE_SHARED);
	call.arguments = template_fill(details->arguments, &facts);
	if (call.arguments == NULL || !JB_ROOT_IS_OBJECT(call.arguments))
		return end_step(task, TASK_FAILED, OUTCOME_UNRESOLVED, "its arguments are not an object");
	if ((excess = json_excess(call.arguments, MAX_INPUT_BYTES)) != NULL)
		return end_step(task, TASK_FAILED, OUTCOME_UNRESOLVED,
						psprintf("its arguments are %s", excess));

	verdict = gate_check(&call);
	if (verdict == VERDICT_MUST_RUN_ALONE)
		return task_yield(task, LANE_ALONE);
	if (verdict == VERDICT_SWITCHED_OFF)
		return wait_for_switch(task);

	action = task->action = palloc(sizeof(Action));
	*action = (Action){id_new(), .task_id = task->id, .step = step->name,
					   .arguments_quote_results = !template_is_early(details->arguments)};
	task->actions_to_save = lappend(task->actions_to_save, action);
	task->is_changed = true;
	if (call.records != NIL && has_late_target(details, call.tool))
		task_add_records(task, call.records);

	if (!action_admit(action, &call, verdict))
		return STEP_DONE;
	if (action->is_command || task->runs_singly || !batch_has_room())
		action_queue(action, task->runs_singly ? LANE_ALONE : LANE_SHARED);
	else
		action_execute(action, &call);
	return STEP_DONE;
}

static StepResult
read_again_later(Task *task, const ToolStep *details)
{
	const Tool *tool = tool_get(details->tool);
	TimestampTz now = clock_now();

	if (details->within == 0 || now >= task->wait_ends_at || tool == NULL ||
		tool->tier != TIER_READS)
	{
		task->reason = details->within != 0 ? "what it expects did not come about in time"
											: "the result is not what it expects";
		return STEP_FELL_SHORT;
	}
	task->action = NULL;
	task->next_try_at =
		Min(now + Min(FIRST_PAUSE << Min(task->tries, 16), LONGEST_PAUSE), task->wait_ends_at);
	task->tries++;
	task->is_changed = true;
	return task_park(task, WAITING_ON_TIMER, task->next_try_at);
}

static StepResult
take_result(Task *task, const ToolStep *details, const Action *action)
{
	Facts facts = task_facts(task);
	const char *reason;

	task->quotes_action = action->reason != NULL;
	if (action->state == ACTION_QUEUED &&
		authority_standing(task->authority, &reason) == STANDING_SWITCHED_OFF)
		return wait_for_switch(task);
	switch (action->state)
	{
		case ACTION_PENDING_APPROVAL:
			return task_park(task, WAITING_ON_APPROVAL, 0);
		case ACTION_QUEUED:
		case ACTION_RUNNING:
			return task_park(task, action->is_command ? WAITING_ON_COMMAND : WAITING_ON_NOTHING, 0);
		case ACTION_SUCCEEDED:
			task->results[task->step] = action->result;
			if (details->expect != NULL && task_is_too_heavy(task))
				return task_yield(task, LANE_ALONE);
			return details->expect == NULL || path_holds(details->expect, &facts)
					   ? STEP_DONE
					   : read_again_later(task, details);
		case ACTION_FAILED:
			if (details->within != 0)
				return read_again_later(task, details);
			return end_step(task, TASK_FAILED, OUTCOME_UNRESOLVED, "its tool failed");
		case ACTION_DENIED:
			return end_step(task, TASK_FAILED, OUTCOME_UNRESOLVED, "its call was denied");
		case ACTION_UNCERTAIN:
			return end_step(task, TASK_HANDED_OFF, OUTCOME_UNKNOWN_EFFECT,
							"its command may or may not have taken effect");
		case ACTION_EXPIRED:
			return end_step(task, TASK_HANDED_OFF, OUTCOME_UNRESOLVED, "its call expired");
		default:
			return end_step(task, TASK_HANDED_OFF, OUTCOME_UNRESOLVED,
							psprintf("its call was %s", action_state_names[action->state]));
	}
}

static StepResult
run(Task *task, const Step *step)
{
	const ToolStep *details = step->details;

	if (task->action == NULL)
	{
		if (task->next_try_at > 0 && task->next_try_at > clock_now())
			return task_park(task, WAITING_ON_TIMER, task->next_try_at);
		if (details->within != 0 && task->wait_ends_at == 0)
			task->wait_ends_at = clock_now() + details->within;
		if (propose(task, step) == STEP_STOPPED)
			return STEP_STOPPED;
	}
	return take_result(task, details, task->action);
}

static const char *const other_keys[] = {"arguments", "approval", "expect", "within", NULL};

const StepType tool_step = {"tool", other_keys, compile, run, check, foresee};
