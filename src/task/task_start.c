/*
 * Starting and cancelling tasks.
 */
#include "base/wisp.h"

#include "action/idempotency.h"
#include "agent/agent.h"
#include "authority/identity.h"
#include "base/argument.h"
#include "base/hook.h"
#include "base/json.h"
#include "task/task.h"

typedef void (*AdmitFunction)(Task *task);

static Hook(AdmitFunction) admit_hook;
static Hook(AdmitFunction) foreseen_hook;

void
task_on_admit(AdmitFunction function)
{
	hook_add(admit_hook, function);
}

void
task_on_foreseen(AdmitFunction function)
{
	hook_add(foreseen_hook, function);
}

static void
require_permission(const Authority *authority, const char *permission)
{
	if (!reach_allows_somewhere(authority->reach, permission))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("this takes the permission \"%s\"", permission));
}

static void
require_admission(Task *task)
{
	const Authority *authority = task->authority;
	const char *reason;
	Standing standing = authority_standing(authority, &reason);

	if (!settings.tasks_enabled)
		ereport(ERROR, errcode(ERRCODE_WISP_SWITCHED_OFF), errmsg("tasks are switched off"),
				errhint("A superuser can turn on wisp.tasks_enabled."));
	hook_call(admit_hook, task);
	if (standing != STANDING_GOOD)
		ereport(ERROR,
				errcode(standing == STANDING_SWITCHED_OFF
							? ERRCODE_WISP_SWITCHED_OFF
							: ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot start a task: %s", reason));
	if ((reason = agent_absence(task->recipe->agent)) != NULL)
		ereport(ERROR, errcode(ERRCODE_WISP_SWITCHED_OFF),
				errmsg("cannot start a task: %s", reason));
	require_permission(authority, PERMISSION_TO_START);
	identity_require_step_up(authority);
}

SQL_FUNCTION(wisp_start_task)
{
	Task task = {id_new(), .authority = identity_authority(argument_id(fcinfo, 2)),
				 .needs = reach_empty()};
	char *problem;
	Id id;

	arguments_require(fcinfo, 1);
	task.mandate = task.authority->mandate;
	task.recipe_name = argument_keyword(fcinfo, 0);
	task.inputs = PG_ARGISNULL(1) ? json_parse("{}") : argument_object(fcinfo, 1);
	id = idempotency_claim(task.mandate, "start_task", argument_host_id(fcinfo, 3),
						   task.recipe_name, task.inputs, task.id);
	if (!id_equal(id, task.id))
		return id_datum(id);

	if ((task.recipe = recipe_current(task.recipe_name)) == NULL)
		report_not_found("recipe", task.recipe_name);
	require_admission(&task);
	if ((task.inputs = schema_apply(task.recipe->inputs, task.inputs, &problem)) == NULL)
		report_invalid("invalid inputs: %s", problem);
	for (int i = 0; i < list_length(task.recipe->step_names); i++)
		if (task.recipe->steps[i].type->foresee != NULL)
			task.recipe->steps[i].type->foresee(&task, &task.recipe->steps[i]);
	hook_call(foreseen_hook, &task);

	task.created_at = clock_now();
	task.deadline = task.created_at + task.recipe->deadline;
	task_show(&task, TASK_QUEUED, WAITING_ON_NOTHING);
	task_yield(&task, LANE_SHARED);
	tasks_save(list_make1(&task));
	return id_datum(id);
}

static TaskState
cancel(Task *task, const char *reason)
{
	if (!task_has_ended(task) && task->state != TASK_STOPPING)
	{
		task_stop(task, TASK_CANCELLED, reason);
		tasks_save(list_make1(task));
	}
	return task->state;
}

/* People can stop what they started whatever they now reach, though only inside their sign-in. */
static bool
is_own_or_visible(Id id, Mandate viewer)
{
	static Statement find = {
		"SELECT FROM wisp_private.task WHERE id = $1 AND (partner = $2 AND person = $3"
		"  AND ($4 IS NULL OR wisp_private.covers(wisp_private.as_reach($5), $4, needs, within))"
		"  OR EXISTS (SELECT FROM wisp.tasks WHERE id = $1))"};
	const Reach *bounds =
		viewer.within != NULL ? reach_of_places("*", &(Place){viewer.within}, 1) : reach_empty();

	return sql_run(&find, value_id(id), value_text(viewer.partner), value_text(viewer.person),
				   value_text(viewer.within), value_reach(bounds))
			   ->count > 0;
}

SQL_FUNCTION(wisp_cancel_task)
{
	const Authority *authority = identity_authority(NO_ID);
	Task *task;
	Id id;

	arguments_require(fcinfo, 1);
	id = argument_id(fcinfo, 0);
	if (!is_own_or_visible(id, authority->mandate) || (task = task_lock(id)) == NULL)
		report_not_found("task", id_print(id));
	if (strcmp(task->mandate.person, authority->mandate.person) != 0 &&
		!reach_contains(authority->reach,
						reach_rename(task->needs, PERMISSION_TO_READ, PERMISSION_TO_START)))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("cancelling another person's task takes the permission \"%s\"",
					   PERMISSION_TO_START));
	PG_RETURN_TEXT_P(cstring_to_text(
		task_state_names[cancel(task, psprintf("%s cancelled it", authority->name))]));
}

void
tasks_cancel_recipe(const char *recipe)
{
	static Statement find = {
		"SELECT id FROM wisp_private.task WHERE recipe = $1 AND ended_at IS NULL ORDER BY id",
		STATEMENT_SCANNING};
	Rows *rows = sql_run(&find, value_text(recipe));

	foreach_row (rows)
	{
		Task *task = task_lock(row_id(rows));

		if (task != NULL)
			cancel(task, "its recipe was dropped");
	}
}
