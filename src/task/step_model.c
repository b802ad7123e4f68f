/*
 * A model step. No model can be configured yet, and without one the step has nothing to do.
 */
#include "base/wisp.h"

#include "base/json.h"
#include "task/task.h"

static void
compile(Step *step, const JsonbValue *json, const Scope *scope, const char *step_field)
{
	static const char *const keys[] = {"agent", "prompt", NULL};
	const JsonbValue *model = json_member(json, "model");
	const char *field = psprintf("%s.model", step_field);

	json_check_keys(model, keys, field);
	recipe_text(model, "agent", field);
	if (recipe_text(model, "prompt", field) == NULL)
		report_invalid("\"%s.prompt\" is required", field);
}

static StepResult
run(Task *task, const Step *step)
{
	return STEP_DONE;
}

const StepType model_step = {"model", NULL, compile, run};
