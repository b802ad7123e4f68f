/*
 * sync_directory(): a partner's whole list of organizations and people at once.
 */
#include "base/wisp.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "authority/directory.h"
#include "authority/identity.h"
#include "base/argument.h"
#include "base/json.h"
#include "base/text.h"

typedef struct Roster
{
	const char *field;
	const char *const *keys;
	void (*put)(const char *partner, const char *id, const JsonbValue *entry, const char *path);
	Statement *find_others;
	int (*drop)(const char *partner, const List *ids);
} Roster;

static const char *
member_text(const JsonbValue *entry, const char *key, const char *path)
{
	JsonbValue *value = json_member(entry, key);
	const char *text = json_text(value);

	if (!json_is_null(value) && (text == NULL || strlen(text) > MAX_TEXT_BYTES))
		report_invalid("\"%s.%s\" must be a string of at most %d bytes", path, key, MAX_TEXT_BYTES);
	return text;
}

static Value
member_flag(const JsonbValue *entry, const char *key, const char *path)
{
	JsonbValue *value = json_member(entry, key);
	const char *text = json_text(value);
	bool flag = false;

	if (!json_is_null(value) && (text == NULL || !parse_bool(text_trim(text), &flag)))
		report_invalid("\"%s.%s\" must be true or false", path, key);
	return (Value){BOOLOID, text == NULL, BoolGetDatum(flag)};
}

static void
put_organization(const char *partner, const char *id, const JsonbValue *entry, const char *path)
{
	OrganizationChange change = {id, member_text(entry, "name", path),
								 member_flag(entry, "remote_control_verified", path)};

	directory_put_organization(partner, &change);
}

static void
put_person(const char *partner, const char *id, const JsonbValue *entry, const char *path)
{
	JsonbValue *reach = json_member(entry, "reach");
	PersonChange change = {
		.id = id,
		.name = member_text(entry, "name", path),
		.reach = reach != NULL ? reach_from_json(reach, psprintf("%s.reach", path)) : NULL,
		.is_admin = member_flag(entry, "is_admin", path),
		.suspended = member_flag(entry, "suspended", path),
		.mfa_enrolled = member_flag(entry, "mfa_enrolled", path),
		.timezone = member_text(entry, "timezone", path),
	};

	directory_put_person(partner, &change);
}

static void
refuse_repeats(const Roster *roster, const List *ids)
{
	static Statement find = {
		"SELECT place::integer - 1, id FROM ("
		"  SELECT *, row_number() OVER (PARTITION BY id COLLATE \"C\" ORDER BY place) AS mention"
		"  FROM unnest($1) WITH ORDINALITY AS listed (id, place)) counted "
		"WHERE mention > 1 ORDER BY place LIMIT 1",
		STATEMENT_SCANNING};
	Rows *row = sql_row(&find, value_texts(ids));
	int index;

	if (row == NULL)
		return;
	index = row_int(row);
	report_invalid("\"%s[%d].id\" repeats \"%s\"", roster->field, index, row_text(row));
}

/* Puts everyone listed, and drops the rest. Returns how many were dropped. */
static int
sync_roster(const char *partner, const Roster *roster, const JsonbValue *entries)
{
	MemoryContext memory = AllocSetContextCreate(CurrentMemoryContext, "pg_wisp directory entry",
												 ALLOCSET_DEFAULT_SIZES);
	List *listed = NIL;

	if (!json_is_array(entries))
		report_invalid("\"%s\" must be an array of objects", roster->field);

	foreach_element (entry, entries)
	{
		const char *path = psprintf("%s[%d]", roster->field, entry.index);
		const char *id;
		MemoryContext caller;

		CHECK_FOR_INTERRUPTS();
		json_check_keys(entry.value, roster->keys, path);
		id = member_text(entry.value, "id", path);
		listed = lappend(listed, text_host_id(id != NULL ? id : "", psprintf("%s.id", path)));

		caller = MemoryContextSwitchTo(memory);
		roster->put(partner, llast(listed), entry.value, path);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(memory);
	}
	refuse_repeats(roster, listed);
	return roster->drop(
		partner, row_texts(sql_row(roster->find_others, value_text(partner), value_texts(listed))));
}

SQL_FUNCTION(wisp_sync_directory)
{
	static Statement other_organizations = {"SELECT ARRAY(SELECT id FROM wisp_private.organization"
											"  WHERE partner = $1 EXCEPT SELECT unnest($2))"};
	static Statement other_people = {"SELECT ARRAY(SELECT id FROM wisp_private.person"
									 "  WHERE partner = $1 EXCEPT SELECT unnest($2))"};
	static const char *const organization_keys[] = {"id", "name", "remote_control_verified", NULL};
	static const char *const person_keys[] = {"id",        "name",         "reach",    "is_admin",
											  "suspended", "mfa_enrolled", "timezone", NULL};
	static const Roster rosters[] = {
		{"organizations", organization_keys, put_organization, &other_organizations,
		 directory_drop_organizations},
		{"people", person_keys, put_person, &other_people, directory_drop_people},
	};
	const char *partner;
	int dropped = 0;

	identity_refuse_in_tool();
	arguments_require(fcinfo, 1);
	partner = argument_host_id(fcinfo, 0);
	if (!directory_lock_partner(partner))
		report_not_found("partner", partner);
	for (int i = 0; i < (int) lengthof(rosters); i++)
		if (!PG_ARGISNULL(i + 1))
			dropped += sync_roster(partner, &rosters[i], json_root(PG_GETARG_JSONB_P(i + 1)));
	PG_RETURN_INT32(dropped);
}
