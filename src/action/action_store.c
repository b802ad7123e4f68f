/*
 * Reading and writing actions.
 */
#include "base/wisp.h"

#include "action/action.h"
#include "action/command.h"
#include "base/writer.h"

/* In the order that they are read and written. Those that can change come first. */
#define CHANGING_COLUMNS 22
#define COLUMNS                                                                                    \
	"state, arguments, needs, result, result_is_about_targets, access_epoch, "                     \
	"reason, deadline, ended_at, "                                                                 \
	"route, lease, executor, claims, approval, approval_state, digest, summary, target_labels, "   \
	"decider_needs, approval_expires_at, decided_by, decided_at, "                                 \
	"id, partner, person, grant_id, within, agent, tool, task_id, step, created_at, is_command, "  \
	"arguments_quote_results"

#define SELECT_ACTION "SELECT ctid, " COLUMNS " FROM wisp_private.action "

static RowShape shape = {"action", COLUMNS};

static Action *
read_action(Rows *row)
{
	Action *action;
	Approval *approval;

	if (row == NULL)
		return NULL;
	action = palloc0(sizeof(Action));
	action->location = row_location(row);
	action->state = row_choice(row, action_state_names);
	action->arguments = row_json(row);
	action->needs = row_reach(row);
	action->result = row_json(row);
	action->result_is_about_targets = row_bool(row);
	action->access_epoch = row_bigint(row);
	action->reason = row_text(row);
	action->deadline = row_time(row);
	action->ended_at = row_time(row);
	action->route = row_text(row);
	action->lease = row_id(row);
	action->executor = row_text(row);
	action->claims = row_int(row);

	approval = &action->approval;
	approval->kind = row_choice(row, approval_kind_names);
	approval->state = row_choice(row, approval_state_names);
	approval->digest = row_text(row);
	approval->summary = row_text(row);
	approval->target_labels = row_texts(row);
	approval->decider_needs = row_reach(row);
	approval->expires_at = row_time(row);
	approval->decided_by = row_text(row);
	approval->decided_at = row_time(row);

	action->id = row_id(row);
	action->mandate = row_mandate(row);
	action->agent = row_text(row);
	action->tool = row_text(row);
	action->task_id = row_id(row);
	action->step = row_text(row);
	action->created_at = row_time(row);
	action->is_command = row_bool(row);
	action->arguments_quote_results = row_bool(row);
	return action;
}

static void
write_action(Writer *writer, Action *action)
{
	const Approval *approval = &action->approval;
	bool is_asked = approval->state != APPROVAL_NOT_ASKED;
	Value values[] = {value_text(action_state_names[action->state]),
					  value_json(action->arguments),
					  value_reach(action->needs),
					  value_json(action->result),
					  value_bool(action->result_is_about_targets),
					  value_bigint(action->access_epoch),
					  value_text(action->reason),
					  value_time(action->deadline),
					  value_time(action->ended_at),
					  value_text(action->route),
					  value_id(action->lease),
					  value_text(action->executor),
					  value_int(action->claims),

					  value_text(is_asked ? approval_kind_names[approval->kind] : NULL),
					  value_text(is_asked ? approval_state_names[approval->state] : NULL),
					  value_text(approval->digest),
					  value_text(approval->summary),
					  is_asked ? value_texts(approval->target_labels) : (Value){TEXTARRAYOID, true},
					  value_reach(approval->decider_needs),
					  value_time(approval->expires_at),
					  value_text(approval->decided_by),
					  value_time(approval->decided_at),

					  value_id(action->id),
					  value_text(action->mandate.partner),
					  value_text(action->mandate.person),
					  value_id(action->mandate.grant_id),
					  value_text(action->mandate.within),
					  value_text(action->agent),
					  value_text(action->tool),
					  value_id(action->task_id),
					  value_text(action->step),
					  value_time(action->created_at),
					  value_bool(action->is_command),
					  value_bool(action->arguments_quote_results)};

	if (ItemPointerIsValid(&action->location))
		writer_update_values(writer, &action->location, values, CHANGING_COLUMNS);
	else
		action->location = writer_insert_values(writer, values, lengthof(values));
}

void
actions_save(const List *actions)
{
	Writer *writer = NULL;
	ListCell *cell;

	foreach (cell, actions)
	{
		Action *action = lfirst(cell);

		if (action->is_changed && writer == NULL)
			writer = writer_open(&shape);
		if (action->is_changed)
			write_action(writer, action);
		if (action->is_to_be_offered && action->state == ACTION_QUEUED)
			command_offer(action, action->is_changed);
		action->is_changed = action->is_to_be_offered = false;
	}
	if (writer != NULL)
		writer_close(writer);
}

List *
actions_load(Value ids)
{
	static Statement find = {SELECT_ACTION "WHERE id = ANY ($1)"};
	Rows *rows = sql_run(&find, ids);
	List *actions = NIL;

	while (rows_next(rows))
		actions = lappend(actions, read_action(rows));
	return actions;
}

Action *
action_lock(Id id, const char *partner)
{
	static Statement lock = {SELECT_ACTION
							 "WHERE id = $1 AND (partner = $2) IS NOT FALSE FOR NO KEY UPDATE"};

	return read_action(sql_row(&lock, value_id(id), value_text(partner)));
}

Action *
action_try_lock(Id id)
{
	static Statement lock = {SELECT_ACTION "WHERE id = $1 FOR NO KEY UPDATE SKIP LOCKED"};

	return read_action(sql_row(&lock, value_id(id)));
}

bool
action_lock_unchanged(const Action *action)
{
	Action *now = action_try_lock(action->id);

	return now != NULL && ItemPointerEquals(&now->location, (ItemPointer) &action->location);
}

Jsonb *
action_step_result(const char *partner, Id task_id, const char *step)
{
	static Statement find = {
		"SELECT result FROM wisp_private.action "
		"WHERE partner = $1 AND task_id = $2 AND step = $3 AND state = 'succeeded' "
		"ORDER BY ended_at DESC, id DESC LIMIT 1"};
	Rows *row = sql_row(&find, value_text(partner), value_id(task_id), value_text(step));

	return row != NULL ? row_json(row) : NULL;
}
