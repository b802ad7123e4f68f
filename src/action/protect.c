/*
 * Protected resources, matched ignoring case and outer spaces.
 */
#include "base/wisp.h"

#include "catalog/namespace.h"
#include "catalog/pg_collation.h"
#include "common/string.h"
#include "utils/formatting.h"

#include "action/protect.h"
#include "authority/directory.h"
#include "authority/identity.h"
#include "authority/record.h"
#include "base/argument.h"
#include "base/json.h"
#include "base/text.h"

/* No one collation that knows Unicode's cases is in every build, so this takes the first there is.
 */
static Oid
folding_collation(void)
{
	static const char *const names[] = {"pg_c_utf8", "C.utf8", "C.UTF-8", "und-x-icu"};

	for (size_t i = 0; i < lengthof(names); i++)
	{
		Oid collation = get_collation_oid(
			list_make2(makeString("pg_catalog"), makeString(pstrdup(names[i]))), true);

		if (OidIsValid(collation))
			return collation;
	}
	return DEFAULT_COLLATION_OID;
}

/* By way of upper case, since some letters have two lower cases, as sigma does. */
static Value
value_resource(const char *given)
{
	const char *name = text_keyword(given);
	Oid collation;

	if (pg_is_ascii(name))
		return value_text(name);
	collation = folding_collation();
	name = str_toupper(name, strlen(name), collation);
	return value_text(str_tolower(name, strlen(name), collation));
}

/* A call with no target is in no one organization, so the lists of all of them apply. */
static bool
is_protected(const char *kind, const char *name, const char *partner, const List *organizations)
{
	static Statement find = {
		"SELECT FROM wisp_private.protected WHERE kind = $1 AND name = $2 AND partner IN ('', $3)"
		"  AND (organization = '' OR organization = ANY ($4) OR $4 = '{}') LIMIT 1",
		STATEMENT_CURRENT};

	return sql_run(&find, value_text(kind), value_resource(name), value_text(partner),
				   value_texts(organizations))
			   ->count > 0;
}

const char *
protect_refusal(const Tool *tool, const char *partner, Jsonb *arguments, const List *records)
{
	List *organizations = NIL;
	ListCell *cell;

	foreach (cell, records)
		if (((Record *) lfirst(cell))->place.organization != NULL)
			organizations =
				lappend(organizations, (char *) ((Record *) lfirst(cell))->place.organization);

	foreach (cell, tool->protected_arguments)
	{
		const KindedArgument *argument = lfirst(cell);
		ListCell *name;

		foreach (name, json_texts(json_member(json_root(arguments), argument->name)))
		{
			if (lfirst(name) == NULL)
				return psprintf("\"%s\" must be a name, or an array of names", argument->name);
			if (is_protected(argument->kind, lfirst(name), partner, organizations))
				return psprintf("%s \"%s\" is protected", argument->kind,
								text_clip(text_trim(lfirst(name)), MAX_ID_BYTES));
		}
	}
	return NULL;
}

/* An empty partner or organization stands for all of them. */
static bool
change_list(FunctionCallInfo fcinfo, Statement *change)
{
	const char *partner;
	const char *organization;

	identity_refuse_in_tool();
	arguments_require(fcinfo, 2);
	partner = argument_host_id(fcinfo, 2);
	if ((organization = argument_host_id(fcinfo, 3)) != NULL)
		partner = directory_partner_of_organization(organization, partner);
	else if (partner != NULL)
		directory_require_partner(partner);
	return sql_run(change, value_text(argument_name(fcinfo, 0)),
				   value_resource(argument_host_id(fcinfo, 1)),
				   value_text(partner != NULL ? partner : ""),
				   value_text(organization != NULL ? organization : ""))
			   ->count > 0;
}

SQL_FUNCTION(wisp_protect)
{
	static Statement insert = {
		"INSERT INTO wisp_private.protected (kind, name, partner, organization) "
		"VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING"};
	static Statement find_tool = {
		"SELECT FROM wisp_private.tool, jsonb_each_text(protected_arguments) "
		"WHERE value = $1 LIMIT 1",
		STATEMENT_SCANNING};
	const char *kind;

	change_list(fcinfo, &insert);
	kind = argument_name(fcinfo, 0);
	if (sql_run(&find_tool, value_text(kind))->count == 0)
		ereport(
			WARNING, errmsg("no tool has a protected argument of kind \"%s\"", kind),
			errhint("Check the spelling, or name the kind in a tool's \"protected_arguments\"."));
	PG_RETURN_BOOL(true);
}

SQL_FUNCTION(wisp_unprotect)
{
	static Statement remove = {
		"DELETE FROM wisp_private.protected "
		"WHERE kind = $1 AND name = $2 AND partner = $3 AND organization = $4"};

	PG_RETURN_BOOL(change_list(fcinfo, &remove));
}
