/*
 * What an executor says about a command that it has claimed.
 */
#include "base/wisp.h"

#include "access/detoast.h"

#include "action/command.h"
#include "authority/identity.h"
#include "base/argument.h"
#include "base/json.h"
#include "base/text.h"
#include "worker/retention.h"

#define LATE "; it answered late that it had "

/* From the arguments id and lease. */
static Action *
lock_leased(FunctionCallInfo fcinfo)
{
	Action *action;

	identity_refuse_in_tool();
	arguments_require(fcinfo, 2);
	action = action_lock(argument_id(fcinfo, 0), NULL);
	if (action == NULL || !id_equal(action->lease, argument_id(fcinfo, 1)))
		ereport(ERROR, errcode(ERRCODE_NO_DATA_FOUND),
				errmsg("command \"%s\" was not found under this lease",
					   id_print(argument_id(fcinfo, 0))));
	action_meet_deadline(action);
	return action;
}

/* An idempotent command that is waiting to be sent again has no need to be, once it is answered. */
static bool
awaits_answer(const Action *action)
{
	return action->state == ACTION_RUNNING || action->state == ACTION_QUEUED;
}

/* A person who resolves an action gives it a reason, and no more of a result than null. */
static bool
lacks_answer(const Action *action)
{
	return action->reason != NULL &&
		   (action->result == NULL || json_is_null(json_root(action->result)));
}

/* A late answer is recorded, but settles nothing: people may have acted on the doubt. */
static bool
record_answer(Action *action, ActionState state, Jsonb *result, const char *error)
{
	bool is_repeat = action->state == state && text_same(action->reason, error);
	bool is_accepted = awaits_answer(action) || is_repeat;

	if (awaits_answer(action))
	{
		action->result = result;
		action_move(action, state, error);
	}
	else if (!is_repeat && lacks_answer(action) && strstr(action->reason, LATE) == NULL)
	{
		JsonBuilder failure = {0};

		json_begin_object(&failure, NULL);
		json_add_text(&failure, "error", error);
		action->result = result != NULL ? result : json_finish(&failure);
		action->reason = psprintf("%s" LATE "%s", action->reason, action_state_names[state]);
		action->is_changed = true;
	}
	actions_save(list_make1(action));
	return is_accepted;
}

static void
store_attachment(FunctionCallInfo fcinfo, const Action *action)
{
	static Statement insert = {
		"INSERT INTO wisp_private.attachment (action_id, partner, created_at, media_type, content) "
		"VALUES ($1, $2, wisp.now(), coalesce($3, 'application/octet-stream'), $4) "
		"ON CONFLICT DO NOTHING"};

	if (toast_raw_datum_size(PG_GETARG_DATUM(3)) - VARHDRSZ > MAX_ATTACHMENT_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("\"attachment\" is larger than %d MiB", MAX_ATTACHMENT_BYTES >> 20));
	sql_run(&insert, value_id(action->id), value_text(action->mandate.partner),
			value_text(argument_keyword(fcinfo, 4)), value_argument(fcinfo, 3, BYTEAOID));
}

SQL_FUNCTION(wisp_complete_command)
{
	Action *action = lock_leased(fcinfo);
	Jsonb *result = PG_ARGISNULL(2) ? json_parse("null") : PG_GETARG_JSONB_P(2);

	json_check_limits(result, MAX_RESULT_BYTES, "result");
	if (!PG_ARGISNULL(3))
		store_attachment(fcinfo, action);
	PG_RETURN_BOOL(record_answer(action, ACTION_SUCCEEDED, result, NULL));
}

SQL_FUNCTION(wisp_fail_command)
{
	Action *action = lock_leased(fcinfo);

	/* Cut rather than refused, since a refusal would leave a known failure uncertain. */
	const char *error = PG_ARGISNULL(2)
							? "the executor gave no reason"
							: text_clip(TextDatumGetCString(PG_GETARG_DATUM(2)), MAX_REASON_BYTES);

	PG_RETURN_BOOL(record_answer(action, ACTION_FAILED, NULL, error));
}

static void
require_lease(const Action *action)
{
	if (action->state != ACTION_RUNNING)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the lease has ended"),
				errdetail("The command's state is \"%s\".", action_state_names[action->state]));
}

SQL_FUNCTION(wisp_extend_lease)
{
	Action *action = lock_leased(fcinfo);
	const Tool *tool = tool_get(action->tool);

	require_lease(action);
	if (tool != NULL)
		action->deadline = clock_now() + tool->timeout;
	action->is_changed = true;
	queue_add_at(&action_handler, action->mandate.partner, action->id, action->deadline);
	actions_save(list_make1(action));
	PG_RETURN_TIMESTAMPTZ(action->deadline);
}

SQL_FUNCTION(wisp_release_command)
{
	Action *action = lock_leased(fcinfo);

	require_lease(action);
	action->lease = NO_ID;
	action->executor = NULL;
	action->claims--;
	action_queue(action, LANE_SHARED);
	actions_save(list_make1(action));
	PG_RETURN_BOOL(true);
}

static Statement forget_stale_offers = {
	"DELETE FROM wisp_private.offer WHERE id = ANY (ARRAY("
	"  SELECT id FROM wisp_private.offer WHERE NOT EXISTS ("
	"    SELECT FROM wisp_private.action WHERE action.id = offer.id AND ended_at IS NULL)"
	"  LIMIT $3 FOR UPDATE SKIP LOCKED))"};

static Statement forget_old_attachments = {
	"DELETE FROM wisp_private.attachment WHERE action_id = ANY (ARRAY("
	"  SELECT action_id FROM wisp_private.attachment"
	"  WHERE created_at < greatest($1, $4 - interval '24 hours')"
	"  ORDER BY created_at LIMIT $3))"};

void
command_init(void)
{
	retention_register(&forget_stale_offers);
	retention_register(&forget_old_attachments);
}
