/*
 * What it takes to start the service recovery recipe, which itself is in service_recovery.sql.
 */
#include "base/wisp.h"

#include "action/protect.h"
#include "base/json.h"
#include "base/text.h"
#include "device/service_recovery.h"
#include "task/task.h"

#define RECIPE "service_recovery"

/* They come from a form, where a field that was left blank was not given. */
static Jsonb *
trim_inputs(Jsonb *inputs)
{
	JsonBuilder json = {0};

	json_begin_object(&json, NULL);
	foreach_member (input, json_root(inputs))
	{
		const char *text =
			input.value->type == jbvString ? text_trim(json_text(input.value)) : NULL;

		if (text == NULL)
			json_add(&json, input.key, input.value);
		else if (text[0] != '\0')
			json_add_text(&json, input.key, text);
	}
	return json_finish(&json);
}

static void
admit(Task *task)
{
	if (strcmp(task->recipe_name, RECIPE) != 0)
		return;
	if (!settings.service_recovery_enabled)
		ereport(ERROR, errcode(ERRCODE_WISP_SWITCHED_OFF),
				errmsg("service recovery is switched off"),
				errhint("A superuser can turn on wisp.service_recovery_enabled."));
	task->inputs = trim_inputs(task->inputs);
}

/* Even if restart_service has been registered again, without its protected_arguments. */
static void
refuse_protected_service(Task *task)
{
	KindedArgument service = {"service", "service"};
	const char *refusal;

	if (strcmp(task->recipe_name, RECIPE) != 0)
		return;
	refusal = protect_refusal(&(Tool){.protected_arguments = list_make1(&service)},
							  task->mandate.partner, task->inputs, task->new_records);
	if (refusal != NULL)
		ereport(ERROR, errcode(ERRCODE_WISP_PROTECTED), errmsg("%s", refusal));
}

void
service_recovery_init(void)
{
	task_on_admit(admit);
	task_on_foreseen(refuse_protected_service);
}
