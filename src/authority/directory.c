/*
 * The functions that keep the directory in step with the application.
 */
#include "base/wisp.h"

#include "authority/directory.h"
#include "authority/grant.h"
#include "authority/identity.h"
#include "authority/plan.h"
#include "base/argument.h"
#include "worker/installation.h"

SQL_FUNCTION(wisp_put_partner)
{
	static Statement insert = {
		"INSERT INTO wisp_private.partner (id, name, plan, daily_cents) "
		"SELECT $1, $2, coalesce($3, 'pro'), $4 WHERE $2 IS NOT NULL ON CONFLICT DO NOTHING"};
	static Statement update = {"UPDATE wisp_private.partner "
							   "SET name = coalesce($2, name), plan = coalesce($3, plan),"
							   "  daily_cents = coalesce($4, daily_cents) "
							   "WHERE id = $1 AND (name <> $2 OR plan <> $3"
							   "  OR daily_cents IS DISTINCT FROM coalesce($4, daily_cents))"};
	const char *id;
	const char *plan;
	Value values[4];

	identity_refuse_in_tool();
	arguments_require(fcinfo, 1);
	id = argument_host_id(fcinfo, 0);
	plan = argument_name(fcinfo, 2);
	if (plan != NULL && !plan_get(plan)->exists)
		report_not_found("plan", plan);
	values[0] = value_text(id);
	values[1] = value_text(argument_text(fcinfo, 1));
	values[2] = value_text(plan);
	values[3] = argument_cents(fcinfo, 3);

	installation_claim();
	if (sql_execute(&insert, values, lengthof(values))->count == 0)
	{
		if (!directory_has_partner(id))
			directory_report_needed("name", "partner", id);
		if (sql_execute(&update, values, lengthof(values))->count > 0 && plan != NULL)
			grants_follow_partner(id);
	}
	PG_RETURN_TEXT_P(cstring_to_text(id));
}

SQL_FUNCTION(wisp_put_organization)
{
	OrganizationChange change;
	const char *partner;

	identity_refuse_in_tool();
	arguments_require(fcinfo, 2);
	change.id = argument_host_id(fcinfo, 0);
	partner = argument_host_id(fcinfo, 1);
	change.name = argument_text(fcinfo, 2);
	change.remote_control_verified = value_argument(fcinfo, 3, BOOLOID);

	directory_require_partner(partner);
	directory_put_organization(partner, &change);
	PG_RETURN_TEXT_P(cstring_to_text(change.id));
}

SQL_FUNCTION(wisp_put_person)
{
	PersonChange change;
	const char *partner;

	identity_refuse_in_tool();
	arguments_require(fcinfo, 2);
	change.id = argument_host_id(fcinfo, 0);
	partner = argument_host_id(fcinfo, 1);
	change.name = argument_text(fcinfo, 2);
	change.reach = PG_ARGISNULL(3) ? NULL : PG_GETARG_REACH(3);
	change.is_admin = value_argument(fcinfo, 4, BOOLOID);
	change.suspended = value_argument(fcinfo, 5, BOOLOID);
	change.mfa_enrolled = value_argument(fcinfo, 6, BOOLOID);
	change.timezone = argument_text(fcinfo, 7);

	directory_require_partner(partner);
	directory_put_person(partner, &change);
	PG_RETURN_TEXT_P(cstring_to_text(change.id));
}

static bool
drop_member(FunctionCallInfo fcinfo, const char *(*find)(const char *, const char *),
			int (*drop)(const char *, const List *))
{
	const char *partner;
	char *id;

	identity_refuse_in_tool();
	arguments_require(fcinfo, 1);
	id = argument_host_id(fcinfo, 0);
	partner = argument_host_id(fcinfo, 1);
	if (partner == NULL)
		partner = find(id, NULL);
	return partner != NULL && drop(partner, list_make1(id)) > 0;
}

SQL_FUNCTION(wisp_drop_organization)
{
	PG_RETURN_BOOL(drop_member(fcinfo, directory_find_organization, directory_drop_organizations));
}

SQL_FUNCTION(wisp_drop_person)
{
	PG_RETURN_BOOL(drop_member(fcinfo, directory_find_person, directory_drop_people));
}

SQL_FUNCTION(wisp_drop_partner)
{
	static Statement lock = {"SELECT FROM wisp_private.partner WHERE id = $1 FOR UPDATE"};
	static Statement find_people = {
		"SELECT ARRAY(SELECT id FROM wisp_private.person WHERE partner = $1)"};
	static Statement drop = {"DELETE FROM wisp_private.partner WHERE id = $1"};
	const char *id;

	identity_refuse_in_tool();
	arguments_require(fcinfo, 1);
	id = argument_host_id(fcinfo, 0);
	if (sql_run(&lock, value_text(id))->count == 0)
		PG_RETURN_BOOL(false);
	directory_drop_people(id, row_texts(sql_row(&find_people, value_text(id))));
	directory_drop_organizations(id, directory_organizations(id));
	sql_run(&drop, value_text(id));
	PG_RETURN_BOOL(true);
}

SQL_FUNCTION(wisp_set_partner_enabled)
{
	static Statement update = {
		"UPDATE wisp_private.partner SET enabled = $2 WHERE id = $1 AND enabled <> $2"};
	const Authority *authority = identity_authority(NO_ID);

	arguments_require(fcinfo, 1);
	if (!authority->is_admin)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("only a partner administrator can turn Wisp on or off"));
	if (sql_run(&update, value_text(authority->mandate.partner), value_argument(fcinfo, 0, BOOLOID))
			->count > 0)
		grants_follow_partner(authority->mandate.partner);
	PG_RETURN_BOOL(PG_GETARG_BOOL(0));
}
