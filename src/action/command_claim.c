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
#define CHECK_PATIENCE "50ms"
#define OFFER_AGAIN_AFTER MILLISECONDS(100)

void
command_offer(const Action *action, bool is_locked)
{
	static Statement insert = {
		"INSERT INTO wisp_private.offer (id, partner, tool, route) VALUES ($1, $2, $3, $4) "
		"ON CONFLICT DO NOTHING"};

	if (sql_run(&insert, value_id(action->id), value_text(action->mandate.partner),
				value_text(action->tool), value_text(action->route))
			->count == 0)
		return;

	/* Without the lock, this could be logged after the news that it was claimed. */
	if (!is_locked && !action_lock_unchanged(action))
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("could not offer a command that was changed at the same time"));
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
take_offers(Value tools, Value routes, int limit, Id after)
{
#define TAKE_OFFERS(condition)                                                                        \
	"WITH taken AS (DELETE FROM wisp_private.offer WHERE id = ANY (ARRAY("                            \
	"  SELECT id FROM wisp_private.offer WHERE id > $4 AND ($1 IS NULL OR tool = ANY ($1))" condition \
	"  ORDER BY id LIMIT $3 FOR UPDATE SKIP LOCKED)) RETURNING id) "                                  \
	"SELECT id FROM taken ORDER BY id"
	static Statement take_any = {TAKE_OFFERS("")};
	static Statement take_routed = {TAKE_OFFERS(" AND route = ANY ($2)")};
	Rows *rows = sql_run(routes.is_null ? &take_any : &take_routed, tools, routes,
						 value_bigint(limit), value_id(after));
	List *ids = NIL;

	while (rows_next(rows))
		ids = lappend(ids, DatumGetPointer(id_datum(row_id(rows))));
	return ids;
}

/* A command that the gate has judged, before anything is locked. */
typedef struct Candidate
{
	Action *action;
	Call call;
	Verdict verdict;
} Candidate;

/* One whose checks another transaction blocks is left to a coordinator, which can wait. */
static Candidate *
judge(Action *action)
{
	MemoryContext caller = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	Authority *authority = authority_load(action->mandate);
	Candidate *candidate = palloc(sizeof(Candidate));

	*candidate = (Candidate){action, .verdict = VERDICT_MUST_RUN_ALONE};
	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(caller);
	PG_TRY();
	{
		settings_set("lock_timeout", CHECK_PATIENCE, GUC_ACTION_LOCAL);
		candidate->verdict = action_recheck(action, authority, &candidate->call);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(caller);
		if (geterrcode() != ERRCODE_LOCK_NOT_AVAILABLE)
		{
			ErrorData *error = CopyErrorData();

			FlushErrorState();
			RollbackAndReleaseCurrentSubTransaction();
			ReThrowError(error);
		}
		FlushErrorState();
	}
	PG_END_TRY();
	RollbackAndReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(caller);
	CurrentResourceOwner = owner;
	return candidate;
}

static void
hand_out(Action *action, const Call *call, const char *executor, ReturnSetInfo *result)
{
	const Record *first = call->records != NIL ? linitial(call->records) : NULL;

	action->lease = id_new();
	action->executor = executor;
	action->claims++;
	action->deadline = clock_now() + call->tool->timeout;
	action_move(action, ACTION_RUNNING, NULL);
	rows_return(result,
				VALUE_LIST(value_id(action->id), value_id(action->lease), value_text(action->tool),
						   value_json(action->arguments), value_text(action->mandate.partner),
						   value_text(first != NULL ? first->place.organization : NULL),
						   value_text(action->route), value_time(action->deadline)));
}

static void
claim(const Candidate *candidate, const char *executor, ReturnSetInfo *result)
{
	const Authority *authority = candidate->call.authority;
	Action *action = candidate->action;

	if ((authority->revision != 0 && !authority_try_lock(authority)) ||
		!action_lock_unchanged(action))
	{
		queue_add_at(&action_handler, action->mandate.partner, action->id,
					 clock_now() + OFFER_AGAIN_AFTER);
		return;
	}
	if (!action_meet_deadline(action) &&
		action_release(action, &candidate->call, candidate->verdict))
		hand_out(action, &candidate->call, executor, result);
	actions_save(list_make1(action));
}

SQL_FUNCTION(wisp_claim_commands)
{
	int wanted = Max(argument_count(fcinfo, 1, MOST_COMMANDS), 1);
	Value tools = argument_filter(fcinfo, 2, false);
	Value routes = argument_filter(fcinfo, 3, true);
	const char *executor;
	List *candidates = NIL;
	Id after = id_at(DT_NOBEGIN);
	List *offers;
	ListCell *cell;

	identity_refuse_in_tool();
	arguments_require(fcinfo, 1);
	executor = argument_host_id(fcinfo, 0);

	/* A claim that could be rolled back would let a command be carried out twice. */
	PreventInTransactionBlock(true, "wisp.claim_commands()");
	settings_commit_durably();

	InitMaterializedSRF(fcinfo, 0);
	if (installation_state() != INSTALLATION_ACTIVE)
		return (Datum) 0;
	while (wanted > 0 && (offers = take_offers(tools, routes, wanted, after)) != NIL)
	{
		after = *(Id *) llast(offers);
		foreach (cell, actions_load(value_ids(offers)))
		{
			if (((Action *) lfirst(cell))->state != ACTION_QUEUED)
				continue;
			candidates = lappend(candidates, judge(lfirst(cell)));
			wanted -= ((Candidate *) llast(candidates))->verdict == VERDICT_PASS;
		}
	}

	/* Only now, so that no foreign code runs while we hold a lock that the application may need. */
	foreach (cell, candidates)
		claim(lfirst(cell), executor, (ReturnSetInfo *) fcinfo->resultinfo);
	return (Datum) 0;
}
