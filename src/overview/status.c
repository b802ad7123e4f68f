/*
 * status(): what is well and what is not, with no tenant's text. And activate().
 */
#include "base/wisp.h"

#include "access/xlog.h"
#include "funcapi.h"
#include "miscadmin.h"

#include "authority/identity.h"
#include "base/clock.h"
#include "worker/installation.h"
#include "worker/shared.h"

/* Each check returns whether all is well, and says how things are. */
typedef bool (*Check)(const char **detail);

static bool
says(bool is_ok, const char *text, const char **detail)
{
	*detail = text;
	return is_ok;
}

static bool
is_held(void)
{
	return installation_state() == INSTALLATION_HELD;
}

static bool
check_installation(const char **detail)
{
	if (!installation_is_usable())
		return says(
			false, "the library is at version " WISP_VERSION ": run ALTER EXTENSION pg_wisp UPDATE",
			detail);
	if (is_held())
		return says(false, "held: this database is a copy, and does nothing until wisp.activate()",
					detail);
	return says(true,
				RecoveryInProgress() ? "a standby: workers start when it is promoted"
									 : "active, version " WISP_VERSION,
				detail);
}

static bool
check_running(bool is_running, const char **detail)
{
	if (RecoveryInProgress())
		return says(true, "none runs on a standby", detail);
	return says(is_running, is_running ? "running" : "not running: see the server log", detail);
}

static int
count_workers(int first, int end)
{
	const Database *database = shared_database();
	int count = 0;

	for (int place = first; database != NULL && place < end; place++)
		count += database->workers[place].state == WORKER_RUNNING;
	return count;
}

static bool
check_launcher(const char **detail)
{
	return check_running(shared->launcher != NULL, detail);
}

static bool
check_coordinator(const char **detail)
{
	if (is_held())
		return says(true, "none runs in a held copy", detail);
	if (count_workers(LEAD, FIRST_HELPER) == 0)
		return check_running(false, detail);
	return says(true,
				psprintf("%d running, of at most %d", count_workers(LEAD, MAX_WORKERS),
						 settings.coordinators),
				detail);
}

static bool
check_publisher(const char **detail)
{
	if (is_held())
		return says(true, "none runs in a held copy", detail);
	return check_running(count_workers(PUBLISHER, LEAD) > 0, detail);
}

static bool
check_worker_slots(const char **detail)
{
	const Database *database = shared_database();

	if (RecoveryInProgress() || is_held())
		return says(true, "none is needed", detail);
	if (database == NULL)
	{
		/* Nothing else has told the launcher of a database that was made from a template. */
		shared_request_workers();
		return says(false,
					psprintf("this database has no workers yet; a cluster serves at most %d",
							 MAX_DATABASES),
					detail);
	}
	if (database->is_short_of_workers)
		return says(false, "a worker could not start: raise max_worker_processes", detail);
	return says(true, "enough", detail);
}

static bool
check_switches(const char **detail)
{
#define ON_OFF(flag) ((flag) ? "on" : "off")
	return says(
		settings.enabled && settings.agents_enabled,
		psprintf("enabled %s, agents_enabled %s, tasks_enabled %s, service_recovery_enabled %s",
				 ON_OFF(settings.enabled), ON_OFF(settings.agents_enabled),
				 ON_OFF(settings.tasks_enabled), ON_OFF(settings.service_recovery_enabled)),
		detail);
}

static bool
check_clock(const char **detail)
{
	if (settings.clock_offset != 0)
		return says(false,
					psprintf("wisp.clock_offset moves it by %g s, which is for tests",
							 settings.clock_offset),
					detail);
	return says(true, "the system's", detail);
}

static bool
answer(Rows *row, const char **detail)
{
	bool is_ok = row_bool(row);

	return says(is_ok, row_text(row), detail);
}

static bool
check_queue(const char **detail)
{
	static Statement count = {
		"SELECT late = 0,"
		"  format('%s due, %s held by a switch, %s timers over a minute late', due, held, late)"
		"  FROM (SELECT"
		"  (SELECT count(*) FROM wisp_private.queue WHERE lane BETWEEN $2 AND $3) AS due,"
		"  (SELECT count(*) FROM wisp_private.queue WHERE lane = $4) AS held,"
		"  (SELECT count(*) FROM wisp_private.queue"
		"  WHERE lane = $1 AND position < $5) AS late) counts"};

	return answer(sql_row(&count, value_int(LANE_TIMED), value_int(LANE_SHARED),
						  value_int(LANE_RUNNING), value_int(LANE_HELD),
						  value_bigint(clock_now() - MINUTES(1))),
				  detail);
}

static bool
check_outbox(const char **detail)
{
	static Statement count = {
		"SELECT (min(at) < wisp.now() - interval '1 min') IS NOT TRUE,"
		"  format('%s events to publish', coalesce(sum(cardinality(events)), 0)) "
		"FROM wisp_private.outbox WHERE transaction >= '0'"};

	return answer(sql_row(&count), detail);
}

static bool
check_commands(const char **detail)
{
	static Statement count = {
		"SELECT late = 0,"
		"  format('%s waiting for an executor, %s of them for over a minute', waiting, late) FROM ("
		"  SELECT count(*) AS waiting,"
		"    count(*) FILTER (WHERE coalesce(decided_at,"
		"  created_at) < wisp.now() - interval '1 min') AS late"
		"  FROM wisp_private.offer JOIN wisp_private.action USING (id)"
		"  WHERE state = 'queued') counts"};

	return answer(sql_row(&count), detail);
}

/*
 * A listener hears nothing while it is in a transaction, and keeps NOTIFY's queue from emptying.
 * Any client is idle for a moment between two statements, which is no fault.
 */
static bool
check_listeners(const char **detail)
{
	static Statement find = {
		"SELECT (min(state_change) < clock_timestamp() - interval '1 s') IS NOT TRUE,"
		"  coalesce('idle in a transaction: ' || string_agg(format('pid %s (%s)', pid,"
		"  application_name), ', ')"
		"  || '; ', '') || format('the NOTIFY queue is %s%% full', round(100 * pg_notification_queue_usage())) "
		"FROM pg_stat_activity WHERE pid::text = ANY ($1) AND state LIKE 'idle in transaction%'",
		STATEMENT_SCANNING};
	List *pids = NIL;

	for (int i = 0; i < MaxBackends; i++)
		if (shared->listeners[i] != 0)
			pids = lappend(pids, psprintf("%d", shared->listeners[i]));
	return answer(sql_row(&find, value_texts(pids)), detail);
}

SQL_FUNCTION(wisp_status)
{
	static const struct
	{
		const char *name;
		Check run;
	} checks[] = {
		{"installation", check_installation},
		{"launcher", check_launcher},
		{"coordinator", check_coordinator},
		{"publisher", check_publisher},
		{"worker_slots", check_worker_slots},
		{"switches", check_switches},
		{"clock", check_clock},
		{"queue", check_queue},
		{"outbox", check_outbox},
		{"commands", check_commands},
		{"listeners", check_listeners},
	};

	InitMaterializedSRF(fcinfo, 0);
	for (size_t i = 0; i < lengthof(checks); i++)
	{
		const char *detail;
		bool is_ok = checks[i].run(&detail);

		rows_return((ReturnSetInfo *) fcinfo->resultinfo,
					VALUE_LIST(value_text(checks[i].name), value_bool(is_ok), value_text(detail)));
	}
	return (Datum) 0;
}

SQL_FUNCTION(wisp_activate)
{
	bool was_held;

	identity_refuse_in_tool();
	was_held = is_held();
	if (was_held)
		installation_take_over();
	PG_RETURN_BOOL(was_held);
}
