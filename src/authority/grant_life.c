/*
 * The life of a grant, as it follows its person, its partner and the clock.
 */
#include "base/wisp.h"

#include "authority/directory.h"
#include "authority/grant.h"
#include "authority/pause.h"
#include "base/clock.h"
#include "event/outbox.h"
#include "worker/queue.h"

static void expire_grants(void *work);

static const WorkHandler expiry_handler = {"grant", .store = expire_grants};

void
grant_init(void)
{
	queue_register(&expiry_handler);
}

void
grant_lock_person(Mandate mandate)
{
	static Statement lock = {
		"UPDATE wisp_private.person SET revision = revision + 1 "
		"WHERE partner = (SELECT id FROM wisp_private.partner WHERE id = $1 FOR SHARE)"
		"  AND id = $2"};

	sql_run(&lock, value_text(mandate.partner), value_text(mandate.person));
}

void
grant_emit(Mandate mandate, const char *verb, const char *state, const char *reason)
{
	event_emit(&(Event){"grant", verb, mandate.partner, mandate.grant_id,
						list_make1((char *) mandate.person), .state = state,
						.facts = {{"pause_reason", reason}}});
}

const char *
grant_set_reasons(const Authority *authority, int add, int remove)
{
	static Statement update = {
		"UPDATE wisp_private.person_grant SET pause_reasons = $2 WHERE id = $1"};
	int reasons = pause_reasons_now((authority->pause_reasons | add) & ~remove, authority);
	List *names = pause_reason_names(reasons);
	const char *state = reasons != 0 ? "paused" : "active";

	if (reasons == authority->pause_reasons)
		return state;
	sql_run(&update, value_id(authority->mandate.grant_id), value_texts(names));
	grant_emit(authority->mandate, reasons != 0 ? "paused" : "resumed", state,
			   reasons != 0 ? linitial(names) : NULL);
	if (reasons == 0)
		authority_announce_resumed(authority->mandate);
	return state;
}

void
grant_expire_if_due(Mandate mandate)
{
	static Statement end = {"UPDATE wisp_private.person_grant SET is_live = false "
							"WHERE id = $1 AND is_live AND expires_at <= $2"};

	if (sql_run(&end, value_id(mandate.grant_id), value_time(clock_now()))->count == 0)
		return;
	grant_emit(mandate, "expired", "expired", NULL);
	authority_announce_ended(mandate, "the grant has expired");
}

void
grant_revoke(Mandate mandate)
{
	static Statement end = {"UPDATE wisp_private.person_grant SET is_live = false, revoked_at = $2 "
							"WHERE id = $1 AND is_live"};

	grant_expire_if_due(mandate);
	if (sql_run(&end, value_id(mandate.grant_id), value_time(clock_now()))->count == 0)
		return;
	grant_emit(mandate, "revoked", "revoked", NULL);
	authority_announce_ended(mandate, "the grant was revoked");
}

void
grant_schedule_expiry(Mandate mandate, TimestampTz expires_at)
{
	queue_add_at(&expiry_handler, mandate.partner, mandate.grant_id, expires_at);
}

/* The rows have partner, person, id and a NULL. */
static void
for_each_grant(Rows *rows, void (*function)(Mandate))
{
	foreach_row (rows)
		function(row_mandate(rows));
}

static void
lock_and_expire(Mandate mandate)
{
	grant_lock_person(mandate);
	grant_expire_if_due(mandate);
}

static void
expire_grants(void *work)
{
	static Statement find_due = {"SELECT partner, person, id, NULL FROM wisp_private.person_grant "
								 "WHERE id = ANY ($1) AND is_live AND expires_at <= $2"};

	for_each_grant(sql_run(&find_due, queue_subjects(work), value_time(clock_now())),
				   lock_and_expire);
}

static void
follow_circumstances(Mandate mandate)
{
	grant_set_reasons(authority_load(mandate), 0, 0);
}

static Rows *
live_grants_of(const char *partner, const char *person)
{
	static Statement find = {"SELECT partner, person, id, NULL FROM wisp_private.person_grant "
							 "WHERE partner = $1 AND person = $2 AND is_live"};

	return sql_run(&find, value_text(partner), value_text(person));
}

void
grants_follow_person(const char *partner, const char *person)
{
	for_each_grant(live_grants_of(partner, person), follow_circumstances);
}

void
grants_revoke_all(Mandate mandate)
{
	for_each_grant(live_grants_of(mandate.partner, mandate.person), grant_revoke);
}

static void
lock_all_people(const char *partner)
{
	static Statement lock_people = {
		"UPDATE wisp_private.person SET revision = revision + 1 WHERE partner = $1"};

	directory_lock_partner(partner);
	sql_run(&lock_people, value_text(partner));
}

static void
follow_all(const char *partner)
{
	static Statement find = {"SELECT partner, person, id, NULL FROM wisp_private.person_grant "
							 "WHERE partner = $1 AND is_live"};

	for_each_grant(sql_run(&find, value_text(partner)), follow_circumstances);
}

void
grants_follow_partner(const char *partner)
{
	lock_all_people(partner);
	follow_all(partner);
}

/* A dropped organization's id may be given to another partner, so no snapshot may keep it. */
void
grants_follow_estate(const char *partner)
{
	static Statement find_orphans = {
		"SELECT partner, person, id, NULL FROM wisp_private.person_grant g "
		"WHERE partner = $1 AND is_live AND organization IS NOT NULL AND NOT EXISTS ("
		"  SELECT FROM wisp_private.organization o"
		"  WHERE o.partner = $1 AND o.id = g.organization)"};
	static Statement narrow = {
		"UPDATE wisp_private.person_grant SET snapshot = snapshot & wisp_private.as_reach($2) "
		"WHERE partner = $1 AND is_live AND NOT wisp_private.as_reach($2) @> snapshot"};

	lock_all_people(partner);
	for_each_grant(sql_run(&find_orphans, value_text(partner)), grant_revoke);
	sql_run(&narrow, value_text(partner), value_reach(directory_estate(partner)));
	follow_all(partner);
}
