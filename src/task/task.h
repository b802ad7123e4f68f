/*
 * A task: one run of a recipe, for one person.
 *
 * As with actions, these functions change a task in memory, and tasks_save() writes it.
 */
#ifndef WISP_TASK_H
#define WISP_TASK_H

#include "action/action.h"
#include "task/recipe.h"

#define PERMISSION_TO_START "ai_agents:write"
#define PERMISSION_TO_READ "ai_agents:read"

typedef enum TaskState
{
	TASK_QUEUED,
	TASK_RUNNING,
	TASK_WAITING,
	TASK_STOPPING,
	TASK_COMPLETED, /* the first of the states in which it has ended */
	TASK_HANDED_OFF,
	TASK_FAILED,
	TASK_CANCELLED,
	TASK_EXPIRED,
} TaskState;

typedef enum WaitingOn
{
	WAITING_ON_NOTHING,
	WAITING_ON_APPROVAL,
	WAITING_ON_COMMAND,
	WAITING_ON_TIMER,
	WAITING_ON_SIGNAL,
	WAITING_ON_GRANT,
	WAITING_ON_SWITCH,
} WaitingOn;

typedef enum Outcome
{
	OUTCOME_NONE,
	OUTCOME_VERIFIED_RESOLVED,
	OUTCOME_NO_ACTION_NEEDED,
	OUTCOME_DONE,
	OUTCOME_UNRESOLVED,
	OUTCOME_UNKNOWN_EFFECT,
} Outcome;

/* How far into its step a task is. The values are stored. */
typedef enum Stage
{
	STAGE_NEW,
	STAGE_WAITING_FIRST, /* for the step's "after" */
	STAGE_RUNNING,
} Stage;

extern const char *const task_state_names[];
extern const char *const waiting_on_names[];
extern const char *const outcome_names[];

struct Task
{
	Id id;
	Mandate mandate;
	const char *recipe_name;
	const Recipe *recipe;
	Jsonb *inputs;
	TimestampTz created_at;
	TimestampTz deadline;

	TaskState state;
	const char *phase;
	WaitingOn waiting_on;
	Outcome outcome;
	const char *reason;
	bool quotes_action; /* whose reason follows the task's, for whoever may see that */
	const char *summary;
	TimestampTz ended_at;
	const Reach *needs; /* the permission to read, over the records that it is about */

	int step;
	Stage stage;
	Action *action; /* the step's, until the step has taken its result */
	const char *signal_key;
	TimestampTz wait_ends_at;
	TimestampTz next_try_at;
	int tries;
	List *retries;        /* the step that each retry so far went back to */
	TimestampTz timer_at; /* the last timer that was set */
	bool runs_singly;     /* it has been slow or suspect, so its tools share no batch */
	TaskState stops_as;   /* the state that follows stopping */

	/* Not stored. */
	ItemPointerData location;
	bool is_changed;
	Authority *authority;
	Id action_id; /* as it was loaded */
	List *actions_to_save;
	List *new_records;
	Jsonb **results;
	bool has_history; /* results may be in stored actions */
};

static inline bool
task_has_ended(const Task *task)
{
	return task->state >= TASK_COMPLETED;
}

/* task.c: its states. */
extern void task_show(Task *task, TaskState state, WaitingOn waiting_on);

/* Wakes at the time, if there is one, and at the deadline. */
extern StepResult task_park(Task *task, WaitingOn waiting_on, TimestampTz wake_at);

/* Goes on in a later transaction. */
extern StepResult task_yield(Task *task, Lane lane);
extern StepResult task_end(Task *task, TaskState state, Outcome outcome, const char *reason);

/* Ends it early, withdrawing its action; or, while an executor has that, makes it stopping. */
extern void task_stop(Task *task, TaskState state, const char *reason);

extern void task_add_records(Task *task, const List *records);
extern Facts task_facts(Task *task);

/* Whether its paths must be left to a worker that runs it alone. */
extern bool task_is_too_heavy(Task *task);

/* task_run.c */
extern const WorkHandler task_handler;

/* task_wake.c */
extern void task_init(void);

/*
 * task_start.c. Each function raises an error to refuse the task. The first is called before its
 * inputs are checked, and may tidy them; the second once its records are known.
 */
extern void task_on_admit(void (*function)(Task *task));
extern void task_on_foreseen(void (*function)(Task *task));
extern void tasks_cancel_recipe(const char *recipe);

/* task_store.c. Tasks come with their actions; loading skips those that have ended. */
extern List *tasks_load(Value ids);
extern Task *task_lock(Id id);
extern void tasks_save(const List *tasks);

#endif
