/*
 * A check step: a predicate that must hold.
 */
#include "base/wisp.h"

#include "base/json.h"
#include "task/task.h"

static void
compile(Step *step, const JsonbValue *json, const Scope *scope, const char *field)
{
	step->details = path_compile(json_member(json, "check"), scope, psprintf("%s.check", field));
	step->can_fall_short = true;
}

static StepResult
run(Task *task, const Step *step)
{
	Facts facts = task_facts(task);

	if (path_holds(step->details, &facts))
		return STEP_DONE;
	task->reason = "its check does not hold";
	return STEP_FELL_SHORT;
}

const StepType check_step = {"check", NULL, compile, run};
