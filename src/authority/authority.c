/*
 * What work for one person may do, right now.
 *
 * The person's row is the guard for all of it. Whatever narrows their authority updates that row,
 * and work takes a share lock on it just before it commits. So a revocation either waits for the
 * commit or makes it fail.
 */
#include "base/wisp.h"

#include "utils/memutils.h"

#include "authority/authority.h"
#include "authority/pause.h"
#include "authority/plan.h"
#include "base/clock.h"
#include "base/hook.h"
#include "base/pending.h"
#include "base/text.h"
#include "worker/batch.h"

#define AUTHORITY_QUERY(partner, person, grant_id)                                                 \
	"SELECT p.revision, p.name, p.is_admin, p.suspended, p.mfa_enrolled, p.access_epoch, p.reach," \
	"  t.plan, t.enabled, g.organization, g.revoked_at IS NOT NULL, g.expires_at,"                 \
	"  g.pause_reasons, g.snapshot "                                                               \
	"FROM wisp_private.person p JOIN wisp_private.partner t ON t.id = " partner                    \
	"  LEFT JOIN wisp_private.person_grant g"                                                      \
	"    ON g.id = " grant_id " AND (g.partner = p.partner AND g.person = p.id) IS TRUE "          \
	"WHERE p.partner = " partner " AND p.id = " person

typedef void (*EndedFunction)(Mandate mandate, const char *reason);
typedef void (*ResumedFunction)(Mandate mandate);

static Hook(EndedFunction) ended_hook;
static Hook(ResumedFunction) resumed_hook;
static Pending relied_on;

Mandate
row_mandate(Rows *rows)
{
	Mandate mandate;

	mandate.partner = row_text(rows);
	mandate.person = row_text(rows);
	mandate.grant_id = row_id(rows);
	mandate.within = row_text(rows);
	return mandate;
}

/* The row is NULL, or all NULLs, if the person is gone. */
static Authority *
read_authority(Mandate mandate, Rows *row)
{
	Authority *authority = palloc(sizeof(Authority));
	const Reach *snapshot;

	*authority =
		(Authority){mandate, CurrentMemoryContext, .access = reach_empty(), .reach = reach_empty()};
	if (row == NULL || (authority->revision = row_bigint(row)) == 0)
		return authority;

	authority->name = row_text(row);
	authority->is_admin = row_bool(row) && mandate.within == NULL;
	authority->is_suspended = row_bool(row);
	authority->is_mfa_enrolled = row_bool(row);
	authority->access_epoch = row_bigint(row);
	authority->access = row_reach(row);
	authority->plan_includes_wisp = plan_get(row_text(row))->includes_wisp;
	authority->is_partner_enabled = row_bool(row);
	authority->grant_organization = row_text(row);
	authority->is_grant_revoked = row_bool(row);
	authority->grant_expires_at = row_time(row);
	authority->pause_reasons = pause_reasons_from_names(row_texts(row));
	snapshot = row_reach(row);
	authority->has_grant = snapshot != NULL;

	if (authority->is_suspended)
	{
		authority->access = reach_empty();
		authority->is_admin = false;
	}
	if (mandate.within != NULL)
		authority->access =
			reach_intersect(authority->access, reach_of_places("*", &(Place){mandate.within}, 1));
	if (!id_is_set(mandate.grant_id))
		authority->reach = authority->access;
	else if (snapshot != NULL)
		authority->reach = reach_intersect(snapshot, authority->access);
	return authority;
}

Authority *
authority_load(Mandate mandate)
{
	static Statement load = {AUTHORITY_QUERY("$1", "$2", "$3"), STATEMENT_CURRENT};

	return read_authority(mandate, sql_row(&load, value_text(mandate.partner),
										   value_text(mandate.person), value_id(mandate.grant_id)));
}

static bool
same_mandate(const Mandate *a, const Mandate *b)
{
	return id_equal(a->grant_id, b->grant_id) && text_same(a->person, b->person) &&
		   text_same(a->partner, b->partner) && text_same(a->within, b->within);
}

static List *
load_many(const List *mandates)
{
	static Statement load = {
		"SELECT found.* FROM (SELECT unnest($1), unnest($2), unnest($3)) wanted (partner, person,"
		"  grant_id) "
		"LEFT JOIN LATERAL (" AUTHORITY_QUERY("wanted.partner", "wanted.person",
											  "wanted.grant_id") " OFFSET 0) found ON true"};
	List *partners = NIL;
	List *people = NIL;
	List *grants = NIL;
	List *authorities = NIL;
	ListCell *cell;
	Rows *rows;

	foreach (cell, mandates)
	{
		Mandate *mandate = lfirst(cell);

		partners = lappend(partners, (char *) mandate->partner);
		people = lappend(people, (char *) mandate->person);
		grants = lappend(grants, &mandate->grant_id);
	}
	rows = sql_run(&load, value_texts(partners), value_texts(people), value_ids(grants));
	foreach (cell, mandates)
		authorities =
			lappend(authorities, read_authority(*(Mandate *) lfirst(cell), rows_first(rows)));
	return authorities;
}

List *
authority_load_for_batch(const List *mandates)
{
	List *distinct = NIL;
	List *places = NIL;
	List *loaded;
	List *authorities = NIL;
	ListCell *cell;

	foreach (cell, mandates)
	{
		int place = 0;

		while (place < list_length(distinct) &&
			   !same_mandate(list_nth(distinct, place), lfirst(cell)))
			place++;
		if (place == list_length(distinct))
			distinct = lappend(distinct, lfirst(cell));
		places = lappend_int(places, place);
	}

	if (distinct == NIL)
		return NIL;
	loaded = list_length(distinct) == 1
				 ? list_make1(authority_load(*(Mandate *) linitial(distinct)))
				 : load_many(distinct);
	foreach (cell, loaded)
		pending_add(&relied_on, lfirst(cell));
	foreach (cell, places)
		authorities = lappend(authorities, list_nth(loaded, lfirst_int(cell)));
	return authorities;
}

bool
authority_try_lock(const Authority *authority)
{
	static Statement lock = {"SELECT revision FROM wisp_private.person "
							 "WHERE partner = $1 AND id = $2 FOR SHARE SKIP LOCKED"};
	Rows *row = sql_row(&lock, value_text(authority->mandate.partner),
						value_text(authority->mandate.person));

	return row != NULL && row_bigint(row) == authority->revision;
}

static bool
lock_all(const List *authorities)
{
	static Statement lock = {
		"SELECT (SELECT revision FROM wisp_private.person p"
		"  WHERE p.partner = wanted.partner AND p.id = wanted.person FOR SHARE) "
		"FROM (SELECT unnest($1), unnest($2)) wanted (partner, person)"};
	List *partners = NIL;
	List *people = NIL;
	ListCell *cell;
	Rows *rows;

	foreach (cell, authorities)
	{
		const Authority *authority = lfirst(cell);

		partners = lappend(partners, (char *) authority->mandate.partner);
		people = lappend(people, (char *) authority->mandate.person);
	}
	rows = sql_run(&lock, value_texts(partners), value_texts(people));
	foreach (cell, authorities)
		if (!rows_next(rows) || row_bigint(rows) != ((const Authority *) lfirst(cell))->revision)
			return false;
	return true;
}

static void
recheck_batch(void)
{
	if (relied_on.items == NIL ||
		(list_length(relied_on.items) == 1 && authority_try_lock(linitial(relied_on.items))))
		return;
	if (!lock_all(relied_on.items))
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("a person's authority changed during their work"));
}

void
authority_init(void)
{
	batch_on_recheck(recheck_batch);
}

static Standing
stands(Standing standing, const char *because, const char **reason)
{
	*reason = because;
	return standing;
}

Standing
authority_standing(const Authority *authority, const char **reason)
{
	if (authority->revision == 0)
		return stands(STANDING_ENDED, "the person has been removed", reason);

	if (id_is_set(authority->mandate.grant_id))
	{
		int paused = pause_reasons_now(authority->pause_reasons, authority);

		if (!authority->has_grant || authority->is_grant_revoked)
			return stands(STANDING_ENDED, "the grant was revoked", reason);
		if (authority->grant_expires_at <= clock_now())
			return stands(STANDING_ENDED, "the grant has expired", reason);
		if (paused != 0)
			return stands(
				STANDING_PAUSED,
				psprintf("the grant is paused (%s)", (char *) linitial(pause_reason_names(paused))),
				reason);
		if (!settings.enabled)
			return stands(STANDING_SWITCHED_OFF, "Wisp is off for this deployment (wisp.enabled)",
						  reason);
	}
	if (authority->is_suspended)
		return stands(STANDING_PAUSED, "the account is suspended", reason);
	if (!settings.agents_enabled)
		return stands(STANDING_SWITCHED_OFF, "agents are switched off (wisp.agents_enabled)",
					  reason);
	return STANDING_GOOD;
}

const char *
authority_locked_by(const Authority *authority)
{
	if (!settings.enabled)
		return "deployment";
	if (!authority->plan_includes_wisp)
		return "plan";
	return authority->is_partner_enabled ? NULL : "partner";
}

void
authority_require_unlocked(const Authority *authority)
{
	const char *gate = authority_locked_by(authority);

	if (text_same(gate, "deployment"))
		ereport(ERROR, errcode(ERRCODE_WISP_SWITCHED_OFF),
				errmsg("Wisp is off for this deployment"),
				errhint("A superuser can turn on wisp.enabled."));
	if (text_same(gate, "plan"))
		ereport(ERROR, errcode(ERRCODE_WISP_SWITCHED_OFF),
				errmsg("the partner's plan does not include Wisp"));
	if (gate != NULL)
		ereport(ERROR, errcode(ERRCODE_WISP_SWITCHED_OFF),
				errmsg("an administrator has turned Wisp off for this partner"));
}

void
authority_on_ended(EndedFunction function)
{
	hook_add(ended_hook, function);
}

void
authority_announce_ended(Mandate mandate, const char *reason)
{
	hook_call(ended_hook, mandate, reason);
}

void
authority_on_resumed(ResumedFunction function)
{
	hook_add(resumed_hook, function);
}

void
authority_announce_resumed(Mandate mandate)
{
	hook_call(resumed_hook, mandate);
}
