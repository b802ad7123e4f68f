/*
 * Waiting, for a length of time or for a signal: as a step, or as the "after" of any step.
 */
#include "base/wisp.h"

#include "base/json.h"
#include "base/text.h"
#include "signal/signal.h"
#include "task/task.h"

Wait *
wait_compile(Step *step, const JsonbValue *json, const Scope *scope, const char *field)
{
	static const char *const keys[] = {"for", "signal", "cleared", "timeout", NULL};
	Wait *wait = palloc0(sizeof(Wait));
	const JsonbValue *subject = NULL;
	int subjects = 0;

	json_check_keys(json, keys, field);
	for (WaitKind kind = WAIT_FOR_TIME; kind <= WAIT_FOR_CLEARING; kind++)
	{
		if (json_member(json, keys[kind]) == NULL)
			continue;
		subject = json_member(json, keys[kind]);
		wait->kind = kind;
		subjects++;
	}
	if (subjects != 1)
		report_invalid("\"%s\" needs exactly one of \"for\", \"signal\" and \"cleared\"", field);

	wait->span = recipe_span(json, wait->kind == WAIT_FOR_TIME ? "for" : "timeout", field);
	if (wait->kind == WAIT_FOR_TIME && json_member(json, "timeout") != NULL)
		report_invalid("\"%s.timeout\" goes with \"signal\" or \"cleared\"", field);
	if (wait->kind == WAIT_FOR_TIME)
		return wait;

	field = psprintf("%s.%s", field, keys[wait->kind]);
	if (json_text(subject) != NULL)
		text_host_id(json_text(subject), field);
	else if (json_member(subject, "$from") == NULL)
		report_invalid("\"%s\" must be a signal's key, or a \"$from\"", field);
	step->can_fall_short = true;
	wait->key = template_compile(subject, scope, field);
	return wait;
}

static StepResult
finish(Task *task, StepResult result, const char *reason)
{
	task->signal_key = NULL;
	task->wait_ends_at = 0;
	task->reason = reason;
	return result;
}

static bool
is_satisfied(const Task *task, const Wait *wait, const char *key)
{
	SignalState signal = signal_state(task->authority, key, PERMISSION_TO_START);

	if (wait->kind == WAIT_FOR_CLEARING)
		return signal.is_cleared;

	/* One that came and went while the task was under way still counts. */
	return signal.raised_at != 0 && (!signal.is_cleared || signal.raised_at >= task->created_at);
}

static StepResult
wait_for_signal(Task *task, const Wait *wait)
{
	Facts facts = task_facts(task);
	Jsonb *found = template_fill(wait->key, &facts);
	const char *key = found != NULL ? json_text(json_root(found)) : NULL;

	/* With no signal named there is none to clear, but one that is awaited can never come. */
	if (wait->kind == WAIT_FOR_CLEARING && (found == NULL || json_is_null(json_root(found))))
		return finish(task, STEP_DONE, NULL);
	if (key == NULL || (key = text_try_host_id(key)) == NULL)
		return finish(task, STEP_FELL_SHORT, "it has no signal key to wait for");
	if (is_satisfied(task, wait, key))
		return finish(task, STEP_DONE, NULL);
	if (task->wait_ends_at != 0 && task->wait_ends_at <= clock_now())
		return finish(task, STEP_FELL_SHORT,
					  wait->kind == WAIT_FOR_CLEARING ? "the signal was not cleared in time"
													  : "the signal did not come in time");

	/* A signal that commits before we do finds no task waiting, so look again afterwards. */
	if (task->signal_key == NULL)
	{
		task->signal_key = key;
		task->is_changed = true;
		task_yield(task, LANE_SHARED);
	}
	return task_park(task, WAITING_ON_SIGNAL, task->wait_ends_at);
}

StepResult
wait_run(Task *task, const Wait *wait)
{
	if (task->wait_ends_at == 0 && wait->span != 0)
	{
		task->wait_ends_at = clock_now() + wait->span;
		task->is_changed = true;
	}
	if (wait->kind != WAIT_FOR_TIME)
		return wait_for_signal(task, wait);
	if (task->wait_ends_at <= clock_now())
		return finish(task, STEP_DONE, NULL);
	return task_park(task, WAITING_ON_TIMER, task->wait_ends_at);
}

static void
compile(Step *step, const JsonbValue *json, const Scope *scope, const char *field)
{
	step->details =
		wait_compile(step, json_member(json, "wait"), scope, psprintf("%s.wait", field));
}

static StepResult
run(Task *task, const Step *step)
{
	return wait_run(task, step->details);
}

const StepType wait_step = {"wait", NULL, compile, run};
