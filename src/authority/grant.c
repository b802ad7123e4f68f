/*
 * What people do with grants.
 */
#include "base/wisp.h"

#include "authority/directory.h"
#include "authority/grant.h"
#include "authority/identity.h"
#include "authority/pause.h"
#include "authority/plan.h"
#include "base/argument.h"

#define GRANT_LIFETIME DAYS(90)

static void
require_fit_to_grant(const Authority *authority)
{
	authority_require_unlocked(authority);
	if (authority->is_suspended)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE), errmsg("the account is suspended"));
	identity_require_step_up(authority);
}

/* It lists the organizations of this moment, so one that is added later needs a refresh. */
static const Reach *
take_snapshot(const Authority *authority, const char *organization)
{
	const Reach *scope;
	const Reach *snapshot;

	if (organization != NULL)
	{
		directory_partner_of_organization(organization, authority->mandate.partner);
		scope = reach_of_places("*", &(Place){organization}, 1);
	}
	else
		scope = directory_estate(authority->mandate.partner);

	snapshot = reach_intersect(authority->access, scope);
	if (reach_is_empty(snapshot) && organization != NULL)
		report_not_found("organization", organization);
	if (reach_is_empty(snapshot))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("the person has access to no organization"));
	return snapshot;
}

static void
require_free_scope(Mandate mandate, const char *organization)
{
	static Statement find = {
		"SELECT id, expires_at FROM wisp_private.person_grant "
		"WHERE partner = $1 AND person = $2 AND is_live AND organization IS NOT DISTINCT FROM $3"};
	Rows *row = sql_row(&find, value_text(mandate.partner), value_text(mandate.person),
						value_text(organization));

	if (row == NULL)
		return;
	mandate.grant_id = row_id(row);
	if (row_time(row) > clock_now())
		ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
				errmsg("the person already has a grant for this scope"),
				errdetail("It is grant \"%s\".", id_print(mandate.grant_id)),
				errhint("Refresh or revoke that one."));
	grant_expire_if_due(mandate);
}

SQL_FUNCTION(wisp_create_grant)
{
	static Statement insert = {
		"INSERT INTO wisp_private.person_grant (id, partner, person, organization, snapshot,"
		"  created_at, refreshed_at, expires_at) "
		"VALUES ($1, $2, $3, $4, wisp_private.as_reach($5), $6, $6, $7)"};
	Mandate mandate = identity_mandate();
	const char *organization = PG_ARGISNULL(0) ? mandate.within : argument_host_id(fcinfo, 0);
	TimestampTz now = clock_now();
	const Authority *authority;
	const Reach *snapshot;

	grant_lock_person(mandate);
	authority = identity_authority(NO_ID);
	require_fit_to_grant(authority);
	snapshot = take_snapshot(authority, organization);
	require_free_scope(mandate, organization);

	mandate.grant_id = id_new();
	sql_run(&insert, value_id(mandate.grant_id), value_text(mandate.partner),
			value_text(mandate.person), value_text(organization), value_reach(snapshot),
			value_time(now), value_time(now + GRANT_LIFETIME));
	grant_schedule_expiry(mandate, now + GRANT_LIFETIME);
	grant_emit(mandate, "created", "active", NULL);
	return id_datum(mandate.grant_id);
}

/* The acting person's own grant, which has not ended. */
static Authority *
lock_own_grant(FunctionCallInfo fcinfo)
{
	Mandate mandate = identity_mandate();
	Authority *authority;
	const char *reason;

	arguments_require(fcinfo, 1);
	grant_lock_person(mandate);
	authority = identity_authority(argument_id(fcinfo, 0));
	if (authority_standing(authority, &reason) == STANDING_ENDED)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE), errmsg("%s", reason),
				errhint("Create a new grant."));
	return authority;
}

SQL_FUNCTION(wisp_refresh_grant)
{
	static Statement update = {
		"UPDATE wisp_private.person_grant SET snapshot = wisp_private.as_reach($2),"
		"  refreshed_at = $3, expires_at = $4 WHERE id = $1"};
	Authority *authority = lock_own_grant(fcinfo);
	TimestampTz now = clock_now();
	const char *state;

	require_fit_to_grant(authority);
	authority->reach = take_snapshot(authority, authority->grant_organization);
	sql_run(&update, value_id(authority->mandate.grant_id), value_reach(authority->reach),
			value_time(now), value_time(now + GRANT_LIFETIME));
	grant_schedule_expiry(authority->mandate, now + GRANT_LIFETIME);
	state = grant_set_reasons(authority, 0, PAUSE_ACCESS_CHANGED | PAUSE_MFA_LAPSED);
	grant_emit(authority->mandate, "refreshed", state, NULL);
	PG_RETURN_TEXT_P(cstring_to_text(state));
}

SQL_FUNCTION(wisp_pause_grant)
{
	PG_RETURN_TEXT_P(cstring_to_text(grant_set_reasons(lock_own_grant(fcinfo), PAUSE_USER, 0)));
}

SQL_FUNCTION(wisp_resume_grant)
{
	const Authority *authority = lock_own_grant(fcinfo);

	require_fit_to_grant(authority);
	PG_RETURN_TEXT_P(
		cstring_to_text(grant_set_reasons(authority, 0, PAUSE_USER | PAUSE_MFA_LAPSED)));
}

/* A grant that the acting person may see: their own, or as an administrator any of the partner's.
 */
static Rows *
find_visible_grant(Id id)
{
	static Statement find = {
		"SELECT partner, person, id, NULL, state, max_daily_cents FROM wisp.grants WHERE id = $1"};
	Rows *row = sql_row(&find, value_id(id));

	if (row == NULL)
		report_not_found("grant", id_print(id));
	return row;
}

SQL_FUNCTION(wisp_revoke_grant)
{
	Mandate mandate;
	Rows *row;

	identity_mandate();
	arguments_require(fcinfo, 1);
	mandate = row_mandate(find_visible_grant(argument_id(fcinfo, 0)));
	grant_lock_person(mandate);
	grant_revoke(mandate);

	row = find_visible_grant(mandate.grant_id);
	row_mandate(row);
	PG_RETURN_TEXT_P(cstring_to_text(row_text(row)));
}

SQL_FUNCTION(wisp_set_budget)
{
	static Statement update = {"UPDATE wisp_private.person_grant SET daily_cents = $2 "
							   "WHERE id = $1 AND is_live AND expires_at > wisp.now()"};
	const Authority *authority = identity_authority(NO_ID);
	Mandate mandate;
	Value cents;
	Rows *row;
	Datum most;

	arguments_require(fcinfo, 2);
	cents = argument_cents(fcinfo, 1);
	row = find_visible_grant(argument_id(fcinfo, 0));
	mandate = row_mandate(row);
	row_text(row);
	most = row_datum(row);
	if (!authority->is_admin)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("only a partner administrator can set a budget"));
	if (DatumGetBool(DirectFunctionCall2(numeric_gt, cents.datum, most)))
		report_invalid("\"cents\" cannot be more than %s on this plan",
					   DatumGetCString(DirectFunctionCall1(numeric_out, most)));

	grant_lock_person(mandate);
	if (sql_run(&update, value_id(mandate.grant_id), cents)->count == 0)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the grant has ended"));
	return cents.datum;
}
