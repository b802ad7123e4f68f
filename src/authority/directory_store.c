/*
 * The directory's statements, and what follows from a change to it.
 */
#include "base/wisp.h"

#include "pgtime.h"

#include "authority/directory.h"
#include "authority/grant.h"
#include "base/argument.h"
#include "base/text.h"

const char *
directory_only_partner(Rows *partners, const char *noun, const char *id)
{
	if (partners->count > 1)
		ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_PARAMETER),
				errmsg("more than one partner has %s \"%s\"", noun, id),
				errhint("Pass \"partner\"."));
	return rows_next(partners) ? row_text(partners) : NULL;
}

static const char *
find_partner(Statement *by_id, Statement *by_both, const char *noun, const char *id,
			 const char *partner)
{
	Rows *rows = partner == NULL ? sql_run(by_id, value_text(id))
								 : sql_run(by_both, value_text(id), value_text(partner));

	return directory_only_partner(rows, noun, id);
}

const char *
directory_find_person(const char *person, const char *partner)
{
	static Statement by_id = {"SELECT partner FROM wisp_private.person WHERE id = $1 LIMIT 2"};
	static Statement by_both = {
		"SELECT partner FROM wisp_private.person WHERE id = $1 AND partner = $2"};

	return find_partner(&by_id, &by_both, "person", person, partner);
}

const char *
directory_find_organization(const char *organization, const char *partner)
{
	static Statement by_id = {
		"SELECT partner FROM wisp_private.organization WHERE id = $1 LIMIT 2"};
	static Statement by_both = {
		"SELECT partner FROM wisp_private.organization WHERE id = $1 AND partner = $2"};

	return find_partner(&by_id, &by_both, "organization", organization, partner);
}

const char *
directory_partner_of_person(const char *person, const char *partner)
{
	if ((partner = directory_find_person(person, partner)) == NULL)
		report_not_found("person", person);
	return partner;
}

const char *
directory_partner_of_organization(const char *organization, const char *partner)
{
	if ((partner = directory_find_organization(organization, partner)) == NULL)
		report_not_found("organization", organization);
	return partner;
}

bool
directory_lock_partner(const char *partner)
{
	static Statement lock = {"SELECT FROM wisp_private.partner WHERE id = $1 FOR NO KEY UPDATE"};

	return sql_run(&lock, value_text(partner))->count > 0;
}

bool
directory_has_partner(const char *partner)
{
	static Statement find = {"SELECT FROM wisp_private.partner WHERE id = $1"};

	return sql_run(&find, value_text(partner))->count > 0;
}

void
directory_require_partner(const char *partner)
{
	if (!directory_has_partner(partner))
		report_not_found("partner", partner);
}

/* As a foreign key would, keeps drop_partner() from leaving the new row behind. */
static bool
insert_member(Statement *insert, const Value *values, int count, const char *partner)
{
	static Statement lock = {"SELECT FROM wisp_private.partner WHERE id = $1 FOR KEY SHARE"};

	if (sql_execute(insert, values, count)->count == 0)
		return false;
	if (sql_run(&lock, value_text(partner))->count == 0)
		report_not_found("partner", partner);
	return true;
}

List *
directory_organizations(const char *partner)
{
	static Statement list = {
		"SELECT ARRAY(SELECT id FROM wisp_private.organization WHERE partner = $1)",
		STATEMENT_CURRENT};

	return row_texts(sql_row(&list, value_text(partner)));
}

const Reach *
directory_reach_over(const List *organizations)
{
	Place *places = palloc0(sizeof(Place) * list_length(organizations));

	for (int i = 0; i < list_length(organizations); i++)
		places[i].organization = list_nth(organizations, i);
	return reach_of_places("*", places, list_length(organizations));
}

const Reach *
directory_estate(const char *partner)
{
	return directory_reach_over(directory_organizations(partner));
}

void
directory_report_needed(const char *field, const char *noun, const char *id)
{
	ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
			errmsg("\"%s\" is needed for the new %s \"%s\"", field, noun, id));
}

static void
report_shared_organization(const char *id)
{
	ereport(
		ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
		errmsg("two partners cannot both have organization \"%s\"", id),
		errdetail("A record kind names no partner, so its rows could not be told apart."),
		errhint(
			"Give every kind a \"partner_column\", or use organization ids that are unique across partners."));
}

void
directory_put_organization(const char *partner, const OrganizationChange *change)
{
	static Statement insert = {
		"INSERT INTO wisp_private.organization (partner, id, name, remote_control_verified,"
		"  exclusive_id) "
		"SELECT $1, $2, $3, coalesce($4, false),"
		"  (SELECT $2 FROM wisp_private.kind WHERE NOT names_partner LIMIT 1) "
		"WHERE $3 IS NOT NULL ON CONFLICT DO NOTHING",
		STATEMENT_SCANNING};
	static Statement update = {
		"WITH changed AS ("
		"  UPDATE wisp_private.organization"
		"  SET name = coalesce($3, name),"
		"  remote_control_verified = coalesce($4, remote_control_verified)"
		"  WHERE partner = $1 AND id = $2 AND (name <> $3 OR remote_control_verified <> $4)) "
		"SELECT FROM wisp_private.organization WHERE partner = $1 AND id = $2"};
	Value values[] = {value_text(partner), value_text(change->id), value_text(change->name),
					  change->remote_control_verified};

	if (insert_member(&insert, values, lengthof(values), partner) ||
		sql_execute(&update, values, lengthof(values))->count > 0)
		return;
	if (change->name == NULL)
		directory_report_needed("name", "organization", change->id);
	report_shared_organization(change->id);
}

void
directory_follow_kinds(void)
{
	static Statement find_need = {
		"SELECT EXISTS (SELECT FROM wisp_private.kind WHERE NOT names_partner)",
		STATEMENT_SCANNING};
	static Statement find_shared = {
		"SELECT id FROM wisp_private.organization GROUP BY id HAVING count(*) > 1 LIMIT 1",
		STATEMENT_SCANNING};
	static Statement mark = {
		"UPDATE wisp_private.organization SET exclusive_id = CASE WHEN $1 THEN id END "
		"WHERE (exclusive_id IS NOT NULL) <> $1",
		STATEMENT_SCANNING};
	bool is_needed = row_bool(sql_row(&find_need));
	Rows *row;

	if (is_needed)
	{
		sql_utility("LOCK TABLE wisp_private.organization IN SHARE ROW EXCLUSIVE MODE");
		if ((row = sql_row(&find_shared)) != NULL)
			report_shared_organization(row_text(row));
	}
	sql_run(&mark, value_bool(is_needed));
}

/* Such as "UTC+3", or "Europe/Berlin+1", which is a fixed offset abbreviated "Europe/Berlin". */
static bool
is_posix_form(const char *name, const pg_tz *zone)
{
	pg_time_t epoch = 0;

	return strpbrk(name, "0123456789") != NULL &&
		   (strchr(name, '/') == NULL || strchr(pg_localtime(&epoch, zone)->tm_zone, '/') != NULL);
}

/* POSIX forms are refused, since their sign is the opposite of what people mean. */
static const char *
clean_timezone(const char *given)
{
	char *name = given != NULL ? text_trim(given) : NULL;
	pg_tz *zone;

	if (name == NULL)
		return NULL;
	zone = pg_tzset(name);
	if (zone == NULL || name[0] == '\0' || is_posix_form(name, zone))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"timezone\" cannot be \"%s\"", text_clip(name, MAX_ID_BYTES)),
				errhint("Use a name from pg_timezone_names, such as \"Europe/Berlin\"."));
	return pg_get_timezone_name(zone);
}

/*
 * A put that changes nothing writes and locks nothing, so it never holds up the person's work.
 * Revisions start from the transaction id, so one who is dropped and put again has a new one.
 */
void
directory_put_person(const char *partner, const PersonChange *change)
{
	static Statement insert = {
		"INSERT INTO wisp_private.person (partner, id, name, reach, is_admin, suspended,"
		"  mfa_enrolled, timezone, revision, access_epoch) "
		"SELECT $1, $2, $3, wisp_private.as_reach($4), coalesce($5, false), coalesce($6, false),"
		"  coalesce($7, true), coalesce($8, 'UTC'), revision, revision "
		"FROM (SELECT pg_current_xact_id()::text::bigint << 20) first (revision) "
		"ON CONFLICT DO NOTHING"};
	static Statement update = {
		"UPDATE wisp_private.person "
		"SET name = coalesce($3, name), reach = coalesce(wisp_private.as_reach($4), reach),"
		"  is_admin = coalesce($5, is_admin), suspended = coalesce($6, suspended),"
		"  mfa_enrolled = coalesce($7, mfa_enrolled), timezone = coalesce($8, timezone),"
		"  revision = revision + 1,"
		"  access_epoch = CASE WHEN NOT wisp_private.as_reach($4) @> reach"
		"    THEN revision + 1 ELSE access_epoch END "
		"WHERE partner = $1 AND id = $2"
		"  AND (name <> $3 OR reach <> wisp_private.as_reach($4) OR is_admin <> $5"
		"  OR suspended <> $6 OR mfa_enrolled <> $7 OR timezone <> $8)"};
	Value values[] = {value_text(partner),      value_text(change->id),
					  value_text(change->name), value_reach(change->reach),
					  change->is_admin,         change->suspended,
					  change->mfa_enrolled,     value_text(clean_timezone(change->timezone))};

	if (change->name != NULL && change->reach != NULL)
	{
		if (insert_member(&insert, values, lengthof(values), partner))
			return;
	}
	else if (directory_find_person(change->id, partner) == NULL)
		directory_report_needed(change->name == NULL ? "name" : "reach", "person", change->id);

	if (sql_execute(&update, values, lengthof(values))->count == 0)
		return;
	grants_follow_person(partner, change->id);
	if (!change->suspended.is_null && !DatumGetBool(change->suspended.datum))
		authority_announce_resumed((Mandate){partner, change->id});
}

int
directory_drop_organizations(const char *partner, const List *ids)
{
	static Statement drop = {
		"DELETE FROM wisp_private.organization WHERE partner = $1 AND id = ANY ($2)"};
	int count;

	directory_lock_partner(partner);
	count = sql_run(&drop, value_text(partner), value_texts(ids))->count;
	if (count > 0)
		grants_follow_estate(partner);
	return count;
}

int
directory_drop_people(const char *partner, const List *ids)
{
	static Statement drop = {
		"DELETE FROM wisp_private.person WHERE partner = $1 AND id = ANY ($2) RETURNING id"};
	Rows *rows = sql_run(&drop, value_text(partner), value_texts(ids));

	while (rows_next(rows))
	{
		Mandate mandate = {partner, row_text(rows)};

		grants_revoke_all(mandate);
		authority_announce_ended(mandate, "the person has been removed");
	}
	return rows->count;
}
