/*
 * Reading and writing tasks.
 */
#include "base/wisp.h"

#include "utils/array.h"

#include "authority/record.h"
#include "base/writer.h"
#include "task/task.h"

/* In the order that they are read and written. Those that can change come first. */
#define CHANGING_COLUMNS 20
#define COLUMNS                                                                                    \
	"state, phase, waiting_on, outcome, reason, quotes_action, "                                   \
	"summary, ended_at, needs, step, stage, "                                                      \
	"action_id, signal_key, wait_ends_at, next_try_at, tries, retries, timer_at, runs_singly, "    \
	"stops_as, "                                                                                   \
	"id, partner, person, grant_id, within, recipe, recipe_version, inputs, created_at, deadline"

#define SELECT_TASK "SELECT ctid, " COLUMNS " FROM wisp_private.task "

static RowShape shape = {"task", COLUMNS ", agent"};

static List *
row_integers(Rows *row)
{
	ArrayType *array = row_varlena(row);
	List *list = NIL;
	Datum *datums;
	int count = 0;

	if (array != NULL)
		deconstruct_array(array, INT4OID, sizeof(int32), true, TYPALIGN_INT, &datums, NULL, &count);
	for (int i = 0; i < count; i++)
		list = lappend_int(list, DatumGetInt32(datums[i]));
	return list;
}

static Value
value_integers(const List *list)
{
	Datum *datums;

	if (list == NIL)
		return (Value){INT4ARRAYOID, true};
	datums = palloc(sizeof(Datum) * list_length(list));
	for (int i = 0; i < list_length(list); i++)
		datums[i] = Int32GetDatum(list_nth_int(list, i));
	return (Value){INT4ARRAYOID, false,
				   PointerGetDatum(construct_array(datums, list_length(list), INT4OID,
												   sizeof(int32), true, TYPALIGN_INT))};
}

/* The first of each list of names stands for none. */
static Value
value_choice(const char *const *names, int choice)
{
	return value_text(choice != 0 ? names[choice] : NULL);
}

static Task *
read_task(Rows *row)
{
	Task *task = palloc0(sizeof(Task));
	const char *version;

	task->location = row_location(row);
	task->state = row_choice(row, task_state_names);
	task->phase = row_text(row);
	task->waiting_on = row_choice(row, waiting_on_names);
	task->outcome = row_choice(row, outcome_names);
	task->reason = row_text(row);
	task->quotes_action = row_bool(row);
	task->summary = row_text(row);
	task->ended_at = row_time(row);
	task->needs = row_reach(row);
	task->step = row_int(row);
	task->stage = row_int(row);
	task->action_id = row_id(row);
	task->signal_key = row_text(row);
	task->wait_ends_at = row_time(row);
	task->next_try_at = row_time(row);
	task->tries = row_int(row);
	task->retries = row_integers(row);
	task->timer_at = row_time(row);
	task->runs_singly = row_bool(row);
	task->stops_as = row_choice(row, task_state_names);

	task->id = row_id(row);
	task->mandate = row_mandate(row);
	task->recipe_name = row_text(row);
	version = row_text(row);
	task->inputs = row_json(row);
	task->created_at = row_time(row);
	task->deadline = row_time(row);

	if ((task->recipe = recipe_of_version(version)) == NULL)
		elog(ERROR, "recipe version \"%s\" is missing", version);
	task->results = palloc0(sizeof(Jsonb *) * list_length(task->recipe->step_names));
	task->has_history = task->state != TASK_QUEUED;
	return task;
}

static void
write_task(Writer *writer, Task *task)
{
	Value values[] = {value_text(task_state_names[task->state]),
					  value_text(task->phase),
					  value_choice(waiting_on_names, task->waiting_on),
					  value_choice(outcome_names, task->outcome),
					  value_text(task->reason),
					  value_bool(task->quotes_action),
					  value_text(task->summary),
					  value_time(task->ended_at),
					  value_reach(task->needs),
					  value_int(task->step),
					  value_int(task->stage),
					  value_id(task->action != NULL ? task->action->id : NO_ID),
					  value_text(task->signal_key),
					  value_time(task->wait_ends_at),
					  value_time(task->next_try_at),
					  value_int(task->tries),
					  value_integers(task->retries),
					  value_time(task->timer_at),
					  value_bool(task->runs_singly),
					  value_choice(task_state_names, task->stops_as),

					  value_id(task->id),
					  value_text(task->mandate.partner),
					  value_text(task->mandate.person),
					  value_id(task->mandate.grant_id),
					  value_text(task->mandate.within),
					  value_text(task->recipe_name),
					  value_text(task->recipe->version),
					  value_json(task->inputs),
					  value_time(task->created_at),
					  value_time(task->deadline),
					  value_text(task->recipe->agent)};

	if (ItemPointerIsValid(&task->location))
		writer_update_values(writer, &task->location, values, CHANGING_COLUMNS);
	else
		task->location = writer_insert_values(writer, values, lengthof(values));
}

/* The records that tasks are about, for each record's feed. */
static void
link_records(const List *tasks)
{
	static Statement insert = {
		"INSERT INTO wisp_private.task_record (task_id, partner, kind, record_id) "
		"SELECT unnest($1), unnest($2), unnest($3), unnest($4) ON CONFLICT DO NOTHING"};
	List *ids = NIL;
	List *partners = NIL;
	List *kinds = NIL;
	List *records = NIL;
	ListCell *cell;
	ListCell *record;

	foreach (cell, tasks)
	{
		Task *task = lfirst(cell);

		foreach (record, task->new_records)
		{
			ids = lappend(ids, &task->id);
			partners = lappend(partners, (char *) task->mandate.partner);
			kinds = lappend(kinds, (char *) ((Record *) lfirst(record))->kind);
			records = lappend(records, (char *) ((Record *) lfirst(record))->id);
		}
	}
	if (ids != NIL)
		sql_run(&insert, value_ids(ids), value_texts(partners), value_texts(kinds),
				value_texts(records));
}

void
tasks_save(const List *tasks)
{
	Writer *writer = NULL;
	List *actions = NIL;
	ListCell *cell;

	foreach (cell, tasks)
	{
		Task *task = lfirst(cell);

		if (task->is_changed && writer == NULL)
			writer = writer_open(&shape);
		if (task->is_changed)
			write_task(writer, task);
		actions = list_concat(actions, task->actions_to_save);
	}
	if (writer != NULL)
		writer_close(writer);
	actions_save(actions);
	link_records(tasks);
}

static void
attach_actions(const List *tasks, List *ids)
{
	ListCell *action;
	ListCell *task;

	foreach (action, actions_load(value_ids(ids)))
		foreach (task, tasks)
			if (id_equal(((Task *) lfirst(task))->action_id, ((Action *) lfirst(action))->id))
				((Task *) lfirst(task))->action = lfirst(action);
}

List *
tasks_load(Value ids)
{
	static Statement find = {SELECT_TASK "WHERE id = ANY ($1) AND ended_at IS NULL"};
	Rows *rows = sql_run(&find, ids);
	List *tasks = NIL;
	List *action_ids = NIL;

	while (rows_next(rows))
	{
		Task *task = read_task(rows);

		tasks = lappend(tasks, task);
		if (id_is_set(task->action_id))
			action_ids = lappend(action_ids, &task->action_id);
	}
	if (action_ids != NIL)
		attach_actions(tasks, action_ids);
	return tasks;
}

Task *
task_lock(Id id)
{
	static Statement lock = {SELECT_TASK "WHERE id = $1 FOR NO KEY UPDATE"};
	Rows *row = sql_row(&lock, value_id(id));
	Task *task = row != NULL ? read_task(row) : NULL;

	if (task != NULL && id_is_set(task->action_id))
		task->action = action_lock(task->action_id, NULL);
	return task;
}
