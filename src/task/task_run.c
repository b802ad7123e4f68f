/*
 * The coordinator's part: takes a task through as many steps as are ready.
 */
#include "base/wisp.h"

#include "task/task.h"
#include "worker/batch.h"

static void
go_to_step(Task *task, int step)
{
	task->step = step;
	task->stage = STAGE_NEW;
	task->action = NULL;
	task->signal_key = NULL;
	task->reason = NULL;
	task->quotes_action = false;
	task->wait_ends_at = 0;
	task->next_try_at = 0;
	task->tries = 0;
	task->is_changed = true;
}

static StepResult
run_step(Task *task, const Step *step)
{
	if (task_is_too_heavy(task))
		return task_yield(task, LANE_ALONE);
	if (task->stage == STAGE_NEW)
	{
		Facts facts = task_facts(task);

		if (step->when != NULL && !path_holds(step->when, &facts))
			return STEP_DONE;
		task->phase = step->name;
		task->stage = step->after != NULL ? STAGE_WAITING_FIRST : STAGE_RUNNING;
		task_show(task, TASK_RUNNING, WAITING_ON_NOTHING);
	}
	if (task->stage == STAGE_WAITING_FIRST)
	{
		StepResult result = wait_run(task, step->after);

		if (result != STEP_DONE)
			return result;
		task->stage = STAGE_RUNNING;
		task->is_changed = true;
	}
	return step->type->run(task, step);
}

/* Steps that go back to the same one share its count, so it runs at most once more than "times". */
static bool
retry(Task *task, const Step *step)
{
	int used = 0;
	ListCell *cell;

	foreach (cell, task->retries)
		used += lfirst_int(cell) == step->retry_from;
	if (used >= step->retry_times)
		return false;
	task->retries = lappend_int(task->retries, step->retry_from);
	go_to_step(task, step->retry_from);
	return true;
}

static void
run_steps(Task *task)
{
	while (task->step < list_length(task->recipe->step_names))
	{
		const Step *step = &task->recipe->steps[task->step];
		StepResult result = run_step(task, step);

		if (result == STEP_DONE)
			go_to_step(task, task->step + 1);
		else if (result == STEP_STOPPED)
			return;
		else if (!retry(task, step))
		{
			task_end(task, TASK_HANDED_OFF, OUTCOME_UNRESOLVED,
					 psprintf("step \"%s\": %s", step->name, task->reason));
			return;
		}
		else if (!batch_has_room())
		{
			task_yield(task, LANE_SHARED);
			return;
		}
	}
	task_end(task, TASK_COMPLETED, task->outcome != OUTCOME_NONE ? task->outcome : OUTCOME_DONE,
			 NULL);
}

/* An approval that nobody gave is the better account of why the time ran out. */
static void
expire(Task *task)
{
	Action *action = task->action;
	bool went_unanswered =
		action != NULL &&
		(action->approval.state == APPROVAL_EXPIRED ||
		 (action->approval.state == APPROVAL_PENDING && action->deadline <= clock_now()));

	if (went_unanswered)
		task_stop(task, TASK_HANDED_OFF,
				  psprintf("step \"%s\": its call expired: nobody decided in time", task->phase));
	else
		task_stop(task, TASK_EXPIRED, "the task's deadline passed");
}

/* A step that was denied during a pause is tried again after it. */
static void
pause_task(Task *task)
{
	if (task->action != NULL && task->action->state == ACTION_DENIED)
	{
		task->action = NULL;
		task->is_changed = true;
	}
	task_park(task, WAITING_ON_GRANT, 0);
}

static void
advance(Task *task)
{
	const char *reason;
	Standing standing = authority_standing(task->authority, &reason);

	if (task->state == TASK_STOPPING)
		task_stop(task, task->stops_as, task->reason);
	else if (task->deadline <= clock_now())
		expire(task);
	else if (standing == STANDING_ENDED)
		task_stop(task, TASK_CANCELLED, reason);
	else if (standing == STANDING_PAUSED)
		pause_task(task);
	else
		run_steps(task);
}

static void *
decide(List *work)
{
	List *tasks = tasks_load(queue_subjects(work));
	List *mandates = NIL;
	List *authorities;
	ListCell *cell;

	foreach (cell, tasks)
		mandates = lappend(mandates, &((Task *) lfirst(cell))->mandate);
	authorities = authority_load_for_batch(mandates);
	foreach (cell, tasks)
	{
		Task *task = lfirst(cell);

		if (!batch_admit(queue_work_for(work, task->id)))
			continue;
		if (!batch_is_shared() && !task->runs_singly)
			task->runs_singly = task->is_changed = true;
		task->authority = list_nth(authorities, foreach_current_index(cell));
		advance(task);
	}
	return tasks;
}

static void
store(void *tasks)
{
	tasks_save(tasks);
}

static void
abandon(const Work *work, const char *reason)
{
	Task *task = task_lock(work->subject);

	if (task == NULL || task_has_ended(task))
		return;
	task_stop(task, TASK_FAILED, reason);
	tasks_save(list_make1(task));
}

const WorkHandler task_handler = {"task", decide, store, .abandon = abandon};
