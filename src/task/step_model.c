/*
 * A model step. No model can be configured yet, and without one the step has nothing to do.
 */
#include "base/wisp.h"

#include "agent/agent.h"
#include "base/json.h"
#include "base/text.h"
#include "task/task.h"

static void
compile(Step *step, const JsonbValue *json, const Scope *scope, const char *step_field)
{
	static const char *const keys[] = {"agent", "prompt", NULL};
	const JsonbValue *model = json_member(json, "model");
	const char *field = psprintf("%s.model", step_field);
	const char *agent;

	json_check_keys(model, keys, field);
	if ((agent = recipe_text(model, "agent", field)) != NULL)
		step->details = text_identifier(agent, psprintf("%s.agent", field));
	if (recipe_text(model, "prompt", field) == NULL)
		report_invalid("\"%s.prompt\" is required", field);
}

static void
check(const Step *step, const char *field)
{
	const char *agent = step->details;

	if (agent != NULL && !agent_exists(agent))
		report_invalid("\"%s.model.agent\" names \"%s\", which is not an agent", field, agent);
}

static StepResult
run(Task *task, const Step *step)
{
	return STEP_DONE;
}

const StepType model_step = {"model", NULL, compile, run, check};
