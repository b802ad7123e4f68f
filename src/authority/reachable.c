/*
 * The functions that our policies on the application's tables call, once a statement.
 *
 * They list ids rather than test rows, so that the planner can use an index. Outside a sandbox
 * they list nothing. A NULL permission stands for the one that the running tool writes with.
 */
#include "base/wisp.h"

#include "funcapi.h"
#include "utils/array.h"
#include "utils/lsyscache.h"

#include "authority/directory.h"
#include "authority/key.h"
#include "authority/sandbox.h"

/* Where one permission reaches. Kept with the authority, which serves a whole batch. */
typedef struct Extent
{
	const char *permission;
	ReachPlaces places;
	List *id_lists;
} Extent;

typedef struct IdList
{
	Oid type;
	bool is_whole_only;
	ArrayType *ids;
} IdList;

static const char *
permission_argument(FunctionCallInfo fcinfo, int n)
{
	if (sandbox_running() == NULL)
		return NULL;
	return PG_ARGISNULL(n) ? sandbox_running()->write_permission
						   : TextDatumGetCString(PG_GETARG_DATUM(n));
}

static List *
organizations_of(ReachPlaces places, bool is_whole_only)
{
	List *ids = NIL;

	for (int i = 0; i < places.count; i++)
		if (!is_whole_only || reach_site_count(places, i) == 0)
			ids = lappend(ids, (char *) reach_organization(places, i));
	return ids;
}

/*
 * A snapshot holds only the partner's organizations. A person's own access may name one that was
 * dropped, or is another partner's.
 */
static ReachPlaces
places_in_estate(const Authority *authority, const char *permission)
{
	static Statement find = {"SELECT ARRAY(SELECT named FROM unnest($2) named,"
							 "  LATERAL (SELECT FROM wisp_private.organization"
							 "  WHERE partner = $1 AND id = named LIMIT 1) known)",
							 STATEMENT_CURRENT};
	ReachPlaces places = reach_places(authority->reach, permission);
	Caller caller;
	List *ids;

	if (places.count == 0 || id_is_set(authority->mandate.grant_id))
		return places;
	caller = sql_become_owner();
	ids = row_texts(sql_row(&find, value_text(authority->mandate.partner),
							value_texts(organizations_of(places, false))));
	sql_become_caller(caller);
	if (list_length(ids) == places.count)
		return places;

	return reach_places(reach_intersect(authority->reach, directory_reach_over(ids)), permission);
}

static Extent *
find_extent(Authority *authority, const char *permission)
{
	MemoryContext caller;
	ListCell *cell;
	Extent *extent;

	foreach (cell, authority->extents)
		if (strcmp(((Extent *) lfirst(cell))->permission, permission) == 0)
			return lfirst(cell);

	caller = MemoryContextSwitchTo(authority->memory);
	extent = palloc(sizeof(Extent));
	*extent = (Extent){pstrdup(permission), places_in_estate(authority, permission)};
	authority->extents = lappend(authority->extents, extent);
	MemoryContextSwitchTo(caller);
	return extent;
}

static List *
all_organizations(const Authority *authority)
{
	Caller caller = sql_become_owner();
	List *ids = directory_organizations(authority->mandate.partner);

	sql_become_caller(caller);
	return ids;
}

static ArrayType *
key_array(const List *ids, Oid type)
{
	Datum *keys = palloc(sizeof(Datum) * list_length(ids));
	int count = 0;
	int16 length;
	bool is_by_value;
	char alignment;

	for (int i = 0; i < list_length(ids); i++)
	{
		Value key = key_value(list_nth(ids, i), type);

		if (!key.is_null)
			keys[count++] = key.datum;
	}
	get_typlenbyvalalign(type, &length, &is_by_value, &alignment);
	return construct_array(keys, count, type, length, is_by_value, alignment);
}

static ArrayType *
find_organizations(Authority *authority, const char *permission, Oid type, bool is_whole_only)
{
	Extent *extent = find_extent(authority, permission);
	MemoryContext caller;
	ListCell *cell;
	IdList *list;
	List *ids;

	foreach (cell, extent->id_lists)
	{
		list = lfirst(cell);
		if (list->type == type &&
			(list->is_whole_only == is_whole_only || extent->places.everywhere))
			return list->ids;
	}

	ids = extent->places.everywhere ? all_organizations(authority)
									: organizations_of(extent->places, is_whole_only);
	caller = MemoryContextSwitchTo(authority->memory);
	list = palloc(sizeof(IdList));
	*list = (IdList){type, is_whole_only, key_array(ids, type)};
	extent->id_lists = lappend(extent->id_lists, list);
	MemoryContextSwitchTo(caller);
	return list->ids;
}

SQL_FUNCTION(wisp_reachable_organizations)
{
	Oid type = get_fn_expr_argtype(fcinfo->flinfo, 0);
	const char *permission = permission_argument(fcinfo, 1);

	if (permission == NULL)
		PG_RETURN_ARRAYTYPE_P(construct_empty_array(type));
	PG_RETURN_ARRAYTYPE_P(find_organizations(sandbox_running()->authority, permission, type,
											 PG_ARGISNULL(2) || PG_GETARG_BOOL(2)));
}

SQL_FUNCTION(wisp_reachable_sites)
{
	Oid organization_type = get_fn_expr_argtype(fcinfo->flinfo, 0);
	Oid site_type = get_fn_expr_argtype(fcinfo->flinfo, 1);
	const char *permission = permission_argument(fcinfo, 2);
	ReachPlaces places = {0};

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	if (permission != NULL)
		places = find_extent(sandbox_running()->authority, permission)->places;
	for (int i = 0; i < places.count; i++)
	{
		for (int j = 0; j < reach_site_count(places, i); j++)
		{
			Value pair[] = {key_value(reach_organization(places, i), organization_type),
							key_value(reach_site(places, i, j), site_type)};

			if (!pair[0].is_null && !pair[1].is_null)
				rows_return((ReturnSetInfo *) fcinfo->resultinfo, pair, lengthof(pair));
		}
	}
	return (Datum) 0;
}

SQL_FUNCTION(wisp_reachable_without_sites)
{
	const char *permission = permission_argument(fcinfo, 0);
	ReachPlaces places;

	if (permission == NULL)
		PG_RETURN_BOOL(false);
	places = find_extent(sandbox_running()->authority, permission)->places;
	for (int i = 0; i < places.count; i++)
		if (reach_site_count(places, i) > 0)
			PG_RETURN_BOOL(false);
	PG_RETURN_BOOL(true);
}

static Datum
return_key(FunctionCallInfo fcinfo, const char *id)
{
	Value key = key_value(id, get_fn_expr_argtype(fcinfo->flinfo, 0));

	fcinfo->isnull = key.is_null;
	return key.datum;
}

SQL_FUNCTION(wisp_reachable_partner)
{
	return return_key(
		fcinfo, sandbox_running() != NULL ? sandbox_running()->authority->mandate.partner : NULL);
}

SQL_FUNCTION(wisp_reachable_owner)
{
	return return_key(
		fcinfo, sandbox_running() != NULL ? sandbox_running()->authority->mandate.person : NULL);
}
