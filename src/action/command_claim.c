/*
 * Handing commands to executors. A claim is the command's release, so it passes the gate.
 *
 * An offer is only a hint, which nothing but a claim or retention removes. A claim waits for no
 * lock: what it cannot have at once goes to a coordinator, to be offered again.
 */
#include "base/wisp.h"

#include "access/xact.h"
#include "funcapi.h"

#include "action/command.h"
#include "authority/identity.h"
#include "authority/record.h"
#include "base/argument.h"
#include "base/text.h"
#include "event/outbox.h"
#include "worker/installation.h"

#define MOST_COMMANDS 1000
#define OFFER_AGAIN_AFTER MILLISECONDS(100)

void
command_offer(const Action *action)
{
	static Statement insert = {
		"INSERT INTO wisp_private.offer (id, partner, tool, route) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING"};

	if (sql_run(&insert, value_id(action->id), value_text(action->mandate.partner),
				value_text(action->tool), value_text(action->route))
			->count > 0)
		event_emit(&(Event){"command", "offered", action->mandate.partner, action->id,
							.state = "queued", .facts = {{"tool", action->tool}},
							.tells_executors = true});
}

/* NULL for an argument left out; otherwise the cleaned texts. */
static Value
argument_filter(FunctionCallInfo fcinfo, int n, bool holds_ids)
{
	List *clean = NIL;
	ListCell *cell;

	if (PG_ARGISNULL(n))
		return (Value){TEXTARRAYOID, true};
	foreach (cell, argument_texts(fcinfo, n))
		clean = lappend(clean, holds_ids ? text_host_id(lfirst(cell), "routes")
										 : text_keyword(lfirst(cell)));
	return value_texts(clean);
}

static List *
take_offers(Value tools, Value routes, int limit)
{
#define TAKE_OFFERS(condition)                                                                     \
	"WITH taken AS (DELETE FROM wisp_private.offer WHERE id = ANY (ARRAY("                         \
	"  SELECT id FROM wisp_private.offer WHERE ($1 IS NULL OR tool = ANY ($1))" condition          \
	"  ORDER BY id LIMIT $3 FOR UPDATE SKIP LOCKED)) RETURNING id) "                               \
	"SELECT id FROM taken ORDER BY id"
	static Statement take_any = {TAKE_OFFERS("")};
	static Statement take_routed = {TAKE_OFFERS(" AND route = ANY ($2)")};
	Rows *rows =
		sql_run(routes.is_null ? &take_any : &take_routed, tools, routes, value_bigint(limit));
	List *ids = NIL;

	while (rows_next(rows))
		ids = lappend(ids, DatumGetPointer(id_datum(row_id(rows))));
	return ids;
}

static bool
try_to_lock(const Action *action, const Authority *authority)
{
	const Action *now;

	if (authority->revision != 0 && !authority_try_lock(authority))
		return false;
	now = action_try_lock(action->id);
	return now != NULL &&
		   ItemPointerEquals((ItemPointer) &now->location, (ItemPointer) &action->location);
}

/* Returns whether the executor now has it. */
static bool
claim(Action *action, const char *executor, ReturnSetInfo *result)
{
	Authority *authority = authority_load(action->mandate);
	bool is_released;
	Call call;

	if (!try_to_lock(action, authority))
	{
		queue_add_at(&action_handler, action->mandate.partner, action->id,
					 clock_now() + OFFER_AGAIN_AFTER);
		return false;
	}

	is_released = !action_meet_deadline(action) && action_release(action, authority, &call);
	if (is_released)
	{
		action->lease = id_new();
		action->executor = executor;
		action->claims++;
		action->deadline = clock_now() + call.tool->timeout;
		action_move(action, ACTION_RUNNING, NULL);
		rows_return(
			result,
			VALUE_LIST(value_id(action->id), value_id(action->lease), value_text(action->tool),
					   value_json(action->arguments), value_text(action->mandate.partner),
					   value_text(call.records != NIL
									  ? ((Record *) linitial(call.records))->place.organization
									  : NULL),
					   value_text(action->route), value_time(action->deadline)));
	}
	actions_save(list_make1(action));
	return is_released;
}

SQL_FUNCTION(wisp_claim_commands)
{
	int wanted = Max(argument_count(fcinfo, 1, MOST_COMMANDS), 1);
	Value tools = argument_filter(fcinfo, 2, false);
	Value routes = argument_filter(fcinfo, 3, true);
	const char *executor;
	List *offers;

	identity_refuse_in_tool();
	arguments_require(fcinfo, 1);
	executor = argument_host_id(fcinfo, 0);

	/* A claim that could be rolled back would let a command be carried out twice. */
	PreventInTransactionBlock(true, "wisp.claim_commands()");
	settings_commit_durably();

	InitMaterializedSRF(fcinfo, 0);
	if (installation_state() != INSTALLATION_ACTIVE)
		return (Datum) 0;
	while (wanted > 0 && (offers = take_offers(tools, routes, wanted)) != NIL)
	{
		ListCell *cell;

		foreach (cell, actions_load(value_ids(offers)))
			if (((Action *) lfirst(cell))->state == ACTION_QUEUED &&
				claim(lfirst(cell), executor, (ReturnSetInfo *) fcinfo->resultinfo))
				wanted--;
	}
	return (Datum) 0;
}
