/*
 * Recipes, compiled.
 */
#ifndef WISP_RECIPE_H
#define WISP_RECIPE_H

#include "action/schema.h"
#include "base/clock.h"
#include "task/path.h"

#define NO_STEP (-1)

typedef struct Task Task;
typedef struct Step Step;

typedef enum WaitKind
{
	WAIT_FOR_TIME,
	WAIT_FOR_SIGNAL,
	WAIT_FOR_CLEARING,
} WaitKind;

typedef struct Wait
{
	WaitKind kind;
	Template *key;
	Span span; /* how long, or how long at most; 0 to wait until the task's deadline */
} Wait;

typedef enum StepResult
{
	STEP_DONE,
	STEP_FELL_SHORT, /* retry if the step may, or hand off; the task's reason says why */
	STEP_STOPPED,    /* the task is parked, or has ended */
} StepResult;

/* One kind of step. It is chosen by the key that the step has. */
typedef struct StepType
{
	const char *key;
	const char *const *other_keys;
	void (*compile)(Step *step, const JsonbValue *json, const Scope *scope, const char *field);
	StepResult (*run)(Task *task, const Step *step);

	/* Optional. Raises an error if the recipe cannot be registered as things stand. */
	void (*check)(const Step *step, const char *field);

	/* Optional. Runs at start_task(), and raises an error to refuse the task. */
	void (*foresee)(Task *task, const Step *step);
} StepType;

extern const StepType tool_step;
extern const StepType wait_step;
extern const StepType check_step;
extern const StepType report_step;
extern const StepType model_step;

struct Step
{
	const StepType *type;
	const char *name;
	Path *when;
	Wait *after;
	bool can_fall_short;
	int retry_from;
	int retry_times;
	void *details; /* its type's own */
};

typedef struct Recipe
{
	const char *version;
	const char *agent;
	Span deadline;
	Schema *inputs;
	List *step_names;
	Step *steps;
	Joins joins;
} Recipe;

/* Errors name the field. */
extern Recipe *recipe_compile(Jsonb *definition);

/* Both are good until the transaction ends, and NULL if there is none. */
extern const Recipe *recipe_current(const char *name);
extern const Recipe *recipe_of_version(const char *version);

/* For the compile functions of step types. */
extern const char *recipe_text(const JsonbValue *object, const char *key, const char *field);
extern Span recipe_span(const JsonbValue *object, const char *key, const char *field);
extern Wait *wait_compile(Step *step, const JsonbValue *json, const Scope *scope,
						  const char *field);
extern StepResult wait_run(Task *task, const Wait *wait);

#endif
