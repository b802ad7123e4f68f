/*
 * The states of a task, and what follows from entering each.
 */
#include "base/wisp.h"

#include "action/target.h"
#include "event/outbox.h"
#include "task/task.h"
#include "worker/batch.h"

const char *const task_state_names[] = {"queued",    "running",    "waiting", "stopping",
										"completed", "handed_off", "failed",  "cancelled",
										"expired",   NULL};
const char *const waiting_on_names[] = {"",       "approval", "command", "timer",
										"signal", "grant",    "switch",  NULL};
const char *const outcome_names[] = {
	"", "verified_resolved", "no_action_needed", "done", "unresolved", "unknown_effect", NULL};

void
task_show(Task *task, TaskState state, WaitingOn waiting_on)
{
	const char *name = task_state_names[state];

	task->state = state;
	task->waiting_on = waiting_on;
	task->is_changed = true;
	event_emit(&(Event){
		"task", name, task->mandate.partner, task->id, list_make1((char *) task->mandate.person),
		.state = name, .phase = task->phase, .tells_subject_channel = true,
		.facts = {
			{"waiting_on", waiting_on != WAITING_ON_NOTHING ? waiting_on_names[waiting_on] : NULL},
			{"outcome", task->outcome != OUTCOME_NONE ? outcome_names[task->outcome] : NULL}}});
}

StepResult
task_park(Task *task, WaitingOn waiting_on, TimestampTz wake_at)
{
	TaskState state = waiting_on == WAITING_ON_NOTHING ? TASK_RUNNING : TASK_WAITING;
	TimestampTz timer_at = wake_at != 0 ? Min(wake_at, task->deadline) : task->deadline;

	if (task->state != state || task->waiting_on != waiting_on)
		task_show(task, state, waiting_on);
	if (task->timer_at != timer_at)
	{
		task->timer_at = timer_at;
		task->is_changed = true;
		queue_add_at(&task_handler, task->mandate.partner, task->id, timer_at);
	}
	return STEP_STOPPED;
}

StepResult
task_yield(Task *task, Lane lane)
{
	queue_add(&task_handler, task->mandate.partner, task->id, lane);
	return STEP_STOPPED;
}

StepResult
task_end(Task *task, TaskState state, Outcome outcome, const char *reason)
{
	task->outcome = outcome;
	task->reason = reason;
	if (state != TASK_COMPLETED)
		task->summary = NULL;
	task->signal_key = NULL;
	task->ended_at = clock_now();
	task_show(task, state, WAITING_ON_NOTHING);
	return STEP_STOPPED;
}

void
task_stop(Task *task, TaskState state, const char *reason)
{
	Action *action = task->action;

	task->quotes_action = false;
	if (action != NULL)
	{
		task->actions_to_save = list_append_unique_ptr(task->actions_to_save, action);
		action_meet_deadline(action);
	}
	if (action != NULL && action_is_out(action))
	{
		if (task->state == TASK_STOPPING)
			return;

		/* Writing it makes this conflict with an executor that is handing it back. */
		action->is_changed = true;
		task->reason = reason;
		task->stops_as = state;
		task_show(task, TASK_STOPPING, WAITING_ON_COMMAND);
		return;
	}

	if (action != NULL && !action_has_ended(action))
		action_withhold(action, ACTION_CANCELLED, reason);
	if (action != NULL && action->state == ACTION_UNCERTAIN)
		task_end(task, state, OUTCOME_UNKNOWN_EFFECT, reason);
	else
		task_end(task, state, state == TASK_CANCELLED ? OUTCOME_NONE : OUTCOME_UNRESOLVED, reason);
}

void
task_add_records(Task *task, const List *records)
{
	List *added = NIL;
	ListCell *cell;

	foreach (cell, records)
	{
		Record *record = lfirst(cell);

		if (records_find(task->new_records, record->kind, record->id) == NULL)
			added = lappend(added, record);
	}
	if (added == NIL)
		return;
	task->new_records = list_concat(task->new_records, added);
	task->needs = reach_union(task->needs, targets_reach(added, PERMISSION_TO_READ));
	task->is_changed = true;
}

/* A step's last success stands, also through a retry that skips the step. */
static Jsonb *
result_of_step(void *source, int step)
{
	Task *task = source;

	if (task->results[step] == NULL && task->has_history)
		task->results[step] =
			action_step_result(task->mandate.partner, task->id, task->recipe->steps[step].name);
	return task->results[step];
}

Facts
task_facts(Task *task)
{
	return (Facts){task->inputs, task->recipe->step_names, result_of_step, task};
}

bool
task_is_too_heavy(Task *task)
{
	Facts facts = task_facts(task);

	return batch_is_shared() && joins_are_large(&task->recipe->joins, &facts);
}
