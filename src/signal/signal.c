/*
 * What the application reports, raised and cleared.
 *
 * Raising and clearing only insert, so a trigger that calls them never waits. A key stands as its
 * newest row says.
 */
#include "base/wisp.h"

#include "authority/directory.h"
#include "authority/sandbox.h"
#include "base/argument.h"
#include "base/hook.h"
#include "base/text.h"
#include "base/writer.h"
#include "signal/signal.h"
#include "worker/queue.h"
#include "worker/retention.h"

typedef void (*ChangeFunction)(const char *partner, const char *key);

static Hook(ChangeFunction) change_hook;

static RowShape shape = {
	"signal", "id, partner, key, at, is_raised, type, organization, site, summary, severity, kind,"
			  "  record_id"};

void
signal_on_change(ChangeFunction function)
{
	hook_add(change_hook, function);
}

static void
announce_changes(void *work)
{
	static Statement find = {
		"SELECT DISTINCT partner, key FROM wisp_private.signal WHERE id = ANY ($1)"};
	Rows *rows = sql_run(&find, queue_subjects(work));

	while (rows_next(rows))
	{
		const char *partner = row_text(rows);
		const char *key = row_text(rows);

		hook_call(change_hook, partner, key);
	}
}

static const WorkHandler handler = {"signal", .store = announce_changes};

/* The first four values are filled in here. */
static Id
store_signal(const char *partner, const char *key, Value *values, int count)
{
	Writer *writer = writer_open(&shape);
	Id id = id_new();

	values[0] = value_id(id);
	values[1] = value_text(partner);
	values[2] = value_text(key);
	values[3] = value_time(clock_now());
	writer_insert_values(writer, values, count);
	writer_close(writer);
	if (key != NULL)
		queue_add(&handler, partner, id, LANE_SHARED);
	return id;
}

/* A tool, or a trigger that it fires, reports only where it may write. */
static bool
is_open_to_caller(const char *partner, Place place)
{
	const Sandbox *tool = sandbox_running();

	return tool == NULL || (tool->write_permission != NULL &&
							strcmp(partner, tool->authority->mandate.partner) == 0 &&
							reach_allows(tool->authority->reach, tool->write_permission, place));
}

static const char *
argument_partner(FunctionCallInfo fcinfo, int n)
{
	if (PG_ARGISNULL(n) && sandbox_running() != NULL)
		return sandbox_running()->authority->mandate.partner;
	return argument_host_id(fcinfo, n);
}

SQL_FUNCTION(wisp_signal)
{
	static const char *const severities[] = {"info", "low", "medium", "high", "urgent", NULL};
	const char *severity =
		PG_ARGISNULL(6) ? "medium"
						: severities[text_choice(argument_text(fcinfo, 6), severities, "severity")];
	const char *partner;
	const char *type;
	Place place;

	arguments_require(fcinfo, 3);
	type = text_keyword(argument_host_id(fcinfo, 0));
	place = (Place){argument_host_id(fcinfo, 1), argument_host_id(fcinfo, 7)};
	if (PG_ARGISNULL(4) != PG_ARGISNULL(5))
		report_invalid("\"kind\" and \"id\" go together");
	partner = directory_partner_of_organization(place.organization, argument_partner(fcinfo, 3));
	if (!is_open_to_caller(partner, place))
		report_not_found("organization", place.organization);

	return id_datum(store_signal(
		partner, argument_host_id(fcinfo, 8),
		VALUE_LIST({0}, {0}, {0}, {0}, value_bool(true), value_text(type),
				   value_text(place.organization), value_text(place.site),
				   value_text(argument_text(fcinfo, 2)), value_text(severity),
				   value_text(argument_name(fcinfo, 4)), value_text(argument_host_id(fcinfo, 5)))));
}

/* Hidden or not. The place is that of the last raising. */
static SignalState
read_state(const char *partner, const char *key, Place *place)
{
	static Statement find = {
		"SELECT NOT newest.is_raised, raised.at, raised.organization, raised.site "
		"FROM (SELECT is_raised FROM wisp_private.signal WHERE key = $2 AND partner = $1"
		"  ORDER BY id DESC LIMIT 1) newest "
		"LEFT JOIN (SELECT * FROM wisp_private.signal WHERE key = $2 AND partner = $1 AND is_raised"
		"  ORDER BY id DESC LIMIT 1) raised ON true"};
	Rows *row = sql_row(&find, value_text(partner), value_text(key));
	SignalState state = {0};

	if (row != NULL)
	{
		state.is_cleared = row_bool(row);
		state.raised_at = row_time(row);
		place->organization = row_text(row);
		place->site = row_text(row);
	}
	return state;
}

SignalState
signal_state(const Authority *authority, const char *key, const char *permission)
{
	Place place;
	SignalState state = read_state(authority->mandate.partner, key, &place);

	return state.raised_at == 0 || reach_allows(authority->reach, permission, place)
			   ? state
			   : (SignalState){0};
}

SQL_FUNCTION(wisp_clear_signal)
{
	static Statement find_partners = {
		"(SELECT partner FROM wisp_private.signal WHERE key = $1 ORDER BY partner LIMIT 1) UNION "
		"(SELECT partner FROM wisp_private.signal WHERE key = $1 ORDER BY partner DESC LIMIT 1)"};
	const char *partner;
	const char *key;
	SignalState state;
	Place place;

	arguments_require(fcinfo, 1);
	key = argument_host_id(fcinfo, 0);
	if ((partner = argument_partner(fcinfo, 1)) != NULL)
		directory_require_partner(partner);
	else if ((partner = directory_only_partner(sql_run(&find_partners, value_text(key)),
											   "the signal", key)) == NULL)
		PG_RETURN_BOOL(false);

	state = read_state(partner, key, &place);
	if (sandbox_running() != NULL && (state.raised_at == 0 || !is_open_to_caller(partner, place)))
		PG_RETURN_BOOL(false);

	/* Even if it seems clear already: a raising may not have committed yet. */
	store_signal(partner, key, VALUE_LIST({0}, {0}, {0}, {0}, value_bool(false)));
	PG_RETURN_BOOL(state.raised_at != 0 && !state.is_cleared);
}

/* A key that is still raised keeps its newest row. */
static Statement forget_old_signals = {
	"DELETE FROM wisp_private.signal WHERE id = ANY (ARRAY("
	"  SELECT id FROM wisp_private.signal s"
	"  WHERE id < $2 AND at < $1 AND (key IS NULL OR NOT is_raised OR EXISTS ("
	"    SELECT FROM wisp_private.signal later"
	"  WHERE (later.key, later.partner) = (s.key, s.partner) AND later.id > s.id))"
	"  ORDER BY id LIMIT $3))"};

void
signal_init(void)
{
	queue_register(&handler);
	retention_register(&forget_old_signals);
}
