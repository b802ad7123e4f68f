/*
 * The one gate that every tool call passes, when it is proposed and again when it is released.
 */
#include "base/wisp.h"

#include "action/gate.h"
#include "action/protect.h"
#include "action/rate.h"
#include "action/target.h"
#include "base/json.h"
#include "base/text.h"

static const char *(*agent_rule)(const char *agent, const Tool *tool);

void
gate_set_agent_rule(const char *(*rule)(const char *agent, const Tool *tool))
{
	agent_rule = rule;
}

static Verdict
deny_if(Call *call, const char *reason)
{
	call->reason = reason;
	return reason != NULL ? VERDICT_DENY : VERDICT_PASS;
}

static Verdict
check_standing(Call *call)
{
	Standing standing = authority_standing(call->authority, &call->reason);

	return standing == STANDING_GOOD           ? VERDICT_PASS
		   : standing == STANDING_SWITCHED_OFF ? VERDICT_SWITCHED_OFF
											   : VERDICT_DENY;
}

static Verdict
check_tool(Call *call)
{
	if (call->tool == NULL)
		return deny_if(call, psprintf("tool \"%s\" is not registered", call->tool_name));
	if (call->tool->problem != NULL)
		return deny_if(call,
					   psprintf("the tool must be registered again: %s", call->tool->problem));
	return deny_if(call, call->agent != NULL ? agent_rule(call->agent, call->tool) : NULL);
}

static Verdict
check_tier(Call *call)
{
	if (call->tool->tier == TIER_ASKS_FIRST)
		call->approval = Max(call->approval, call->tool->approval);
	return deny_if(call, call->tool->tier == TIER_NEVER ? "a tier 4 tool never runs" : NULL);
}

static Verdict
check_reach(Call *call)
{
	if (reach_allows_somewhere(call->authority->reach, call->tool->permission))
		return VERDICT_PASS;
	return deny_if(call, psprintf("permission \"%s\" is not in reach", call->tool->permission));
}

typedef struct Trial
{
	const Call *call;
	List *parameters;
	const char *reached;
} Trial;

static void
convert_arguments(void *argument)
{
	Trial *trial = argument;
	ListCell *cell;

	foreach (cell, trial->parameters)
	{
		trial->reached = ((Parameter *) lfirst(cell))->name;
		routine_convert(trial->call->tool->handler, lfirst(cell), trial->call->arguments);
	}
}

/* So that nobody is asked to approve a call that cannot run. A domain's check is foreign code. */
static Verdict
check_sql_types(Call *call, List *parameters)
{
	Trial trial = {call, parameters, ((Parameter *) linitial(parameters))->name};
	Sandbox sandbox = {"argument types",
					   call->authority,
					   .search_path = call->tool->search_path,
					   .timeout = call->tool->timeout,
					   .run = convert_arguments,
					   .argument = &trial};
	SandboxResult result = sandbox_check(&sandbox);

	if (result == SANDBOX_FAILED)
		return deny_if(call, psprintf("invalid arguments: \"%s\" does not fit its type: %s",
									  trial.reached, sandbox.error));
	return result == SANDBOX_DONE ? VERDICT_PASS : VERDICT_MUST_RUN_ALONE;
}

/* A target or protected argument that is left out, and so would take a value that we never see. */
static const char *
find_unchecked_default(const Tool *tool, Jsonb *arguments)
{
	ListCell *cell;

	if (tool->handler == NULL || tool->handler->takes_whole_object)
		return NULL;
	foreach (cell, tool->handler->parameters)
	{
		const Parameter *parameter = lfirst(cell);

		if (parameter->defaults_to_value && parameter->name != NULL &&
			(kinded_arguments_have(tool->targets, parameter->name) ||
			 kinded_arguments_have(tool->protected_arguments, parameter->name)) &&
			json_member(json_root(arguments), parameter->name) == NULL)
			return parameter->name;
	}
	return NULL;
}

static Verdict
check_arguments(Call *call)
{
	const Tool *tool = call->tool;
	char *problem;
	Jsonb *arguments = schema_apply(tool->schema, call->arguments, &problem);
	const char *unchecked;
	List *doubts;

	/* We made the ids strings, and a schema that allows both may ask more of a string. */
	if (arguments == NULL && call->occasion == OCCASION_RELEASE)
		arguments = schema_apply(tool->schema, targets_as_numbers(tool, call->arguments), &problem);
	if (arguments == NULL)
		return deny_if(call, psprintf("invalid arguments: %s", problem));
	call->arguments = targets_as_strings(tool, arguments);
	if ((unchecked = find_unchecked_default(tool, arguments)) != NULL)
		return deny_if(
			call,
			psprintf(
				"invalid arguments: \"%s\" is required, because the handler's default for it cannot be checked",
				unchecked));
	doubts = tool->handler != NULL ? routine_doubts(tool->handler, arguments) : NIL;
	return doubts != NIL ? check_sql_types(call, doubts) : VERDICT_PASS;
}

static Verdict
check_targets(Call *call)
{
	Targets targets = {call->arguments};

	if (targets_find(&targets, call->tool, call->authority, call->tool->permission) ==
		SANDBOX_MUST_RUN_ALONE)
		return VERDICT_MUST_RUN_ALONE;
	if (targets.refusal != NULL)
		return deny_if(call, targets.refusal);
	call->arguments = targets.arguments;
	call->records = targets.records;
	call->needs = targets_reach(call->records, call->tool->permission);
	return VERDICT_PASS;
}

static Verdict
check_protected(Call *call)
{
	return deny_if(call, protect_refusal(call->tool, call->authority->mandate.partner,
										 call->arguments, call->records));
}

typedef struct Question
{
	Routine *routine;
	Jsonb *arguments;
	Jsonb *answer;
} Question;

static void
put_question(void *argument)
{
	Question *question = argument;

	question->answer = routine_call(question->routine, question->arguments);
}

/* The answer is NULL if the function gave NULL. A function that fails refuses the call. */
static Verdict
ask(Call *call, Routine *routine, const char *role, const char **answer)
{
	Question question = {routine, call->arguments};
	Sandbox sandbox = {routine->name,
					   call->authority,
					   .search_path = call->tool->search_path,
					   .timeout = call->tool->timeout,
					   .run = put_question,
					   .argument = &question};
	SandboxResult result = sandbox_check(&sandbox);

	if (result == SANDBOX_MUST_RUN_ALONE)
		return VERDICT_MUST_RUN_ALONE;
	if (result == SANDBOX_FAILED)
		return deny_if(call, psprintf("the %s failed: %s", role, sandbox.error));
	*answer = json_text(json_root(question.answer));
	return VERDICT_PASS;
}

static Verdict
check_precondition(Call *call)
{
	const char *refusal = NULL;
	Verdict verdict = call->tool->precondition != NULL
						  ? ask(call, call->tool->precondition, "precondition", &refusal)
						  : VERDICT_PASS;

	return refusal != NULL ? deny_if(call, text_clip(refusal, MAX_REASON_BYTES)) : verdict;
}

static Verdict
check_escalation(Call *call)
{
	const char *answer = NULL;
	Verdict verdict;

	if (call->tool->escalate_when == NULL || call->tool->tier == TIER_ASKS_FIRST)
		return VERDICT_PASS;
	verdict = ask(call, call->tool->escalate_when, "escalation check", &answer);

	/* A function that cannot tell has not said no. */
	if (!text_same(answer, "false"))
		call->approval = Max(call->approval, call->tool->approval);
	return verdict;
}

static Verdict
check_approver(Call *call)
{
	static Statement find = {"SELECT ARRAY(SELECT id FROM wisp_private.person"
							 "  WHERE partner = $1 AND id <> $2 AND NOT suspended AND mfa_enrolled"
							 "  AND reach @> wisp_private.as_reach($3))",
							 STATEMENT_CURRENT};
	const Mandate *mandate = &call->authority->mandate;
	const char *permission = call->tool->permission;
	const Reach *exposed;

	call->decider_needs = call->needs;
	if (call->approval == APPROVAL_SUPERVISED)
		call->deciders = list_make1((char *) mandate->person);
	if (call->approval != APPROVAL_FOUR_EYES)
		return VERDICT_PASS;

	/* A call with no target could touch anything in reach. */
	exposed = reach_is_empty(call->needs)
				  ? reach_rename(call->authority->reach, permission, permission)
				  : call->needs;
	call->decider_needs =
		reach_union(exposed, reach_rename(exposed, permission, "approvals:decide"));
	call->deciders =
		row_texts(sql_row(&find, value_text(mandate->partner), value_text(mandate->person),
						  value_reach(call->decider_needs)));
	if (call->deciders == NIL && !call->is_approved)
		return deny_if(
			call,
			"four-eyes approval is needed, and there is no eligible second person to give it");
	return VERDICT_PASS;
}

static Verdict
check_rate(Call *call)
{
	TimestampTz resets_at;

	if (call->tool->rate_limit == 0 || call->occasion == OCCASION_RELEASE)
		return VERDICT_PASS;
	resets_at =
		rate_resets_at(call->tool, call->authority->mandate, call->occasion == OCCASION_PROPOSAL);
	return deny_if(call, resets_at != 0 ? psprintf("tool rate limit exceeded; it resets at %s",
												   clock_print(resets_at))
										: NULL);
}

/* The rate limit is last, so that a call which is refused anyway does not count. */
static const struct
{
	const char *name;
	Verdict (*run)(Call *call);
} checks[] = {
	{"standing", check_standing},
	{"tool", check_tool},
	{"tier", check_tier},
	{"reach", check_reach},
	{"arguments", check_arguments},
	{"targets", check_targets},
	{"protected", check_protected},
	{"precondition", check_precondition},
	{"escalation", check_escalation},
	{"approval", check_approver},
	{"rate_limit", check_rate},
};

static void
note_check(Call *call, size_t index, Verdict verdict)
{
	CheckResult *result = palloc(sizeof(CheckResult));

	*result = (CheckResult){checks[index].name, verdict == VERDICT_PASS, call->reason};
	if (result->is_ok && checks[index].run == check_approver)
		result->detail = approval_kind_names[call->approval];
	call->checks = lappend(call->checks, result);
}

Verdict
gate_check(Call *call)
{
	Verdict verdict = VERDICT_PASS;

	call->tool = tool_get(call->tool_name);
	call->needs = reach_empty();
	for (size_t i = 0; i < lengthof(checks) && verdict == VERDICT_PASS; i++)
	{
		verdict = checks[i].run(call);
		if (call->occasion == OCCASION_EXPLANATION)
			note_check(call, i, verdict);
	}
	return verdict;
}
