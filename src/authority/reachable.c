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

/* Kept with the authority, which serves a whole batch. */
typedef struct IdList
{
	const char *permission;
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

/*
 * A snapshot holds only the partner's organizations. A person's own access may say "all", or name
 * an organization of another partner.
 */
static ReachPlaces
find_places(Authority *authority, const char *permission)
{
	if (authority->estate_reach == NULL && id_is_set(authority->mandate.grant_id))
		authority->estate_reach = authority->reach;
	if (authority->estate_reach == NULL)
	{
		MemoryContext memory = MemoryContextSwitchTo(authority->memory);
		Caller caller = sql_become_owner();

		authority->estate_reach =
			reach_intersect(authority->reach, directory_estate(authority->mandate.partner));
		sql_become_caller(caller);
		MemoryContextSwitchTo(memory);
	}
	return reach_places(authority->estate_reach, permission);
}

static ArrayType *
list_organizations(ReachPlaces places, Oid type, bool is_whole_only)
{
	Datum *ids = palloc(sizeof(Datum) * places.count);
	int count = 0;
	int16 length;
	bool is_by_value;
	char alignment;

	for (int i = 0; i < places.count; i++)
	{
		Value id = key_value(reach_organization(places, i), type);

		if (!id.is_null && !(is_whole_only && reach_site_count(places, i) > 0))
			ids[count++] = id.datum;
	}
	get_typlenbyvalalign(type, &length, &is_by_value, &alignment);
	return construct_array(ids, count, type, length, is_by_value, alignment);
}

static ArrayType *
find_organizations(Authority *authority, const char *permission, Oid type, bool is_whole_only)
{
	MemoryContext caller;
	ListCell *cell;
	IdList *list;

	foreach (cell, authority->id_lists)
	{
		list = lfirst(cell);
		if (list->type == type && list->is_whole_only == is_whole_only &&
			strcmp(list->permission, permission) == 0)
			return list->ids;
	}

	caller = MemoryContextSwitchTo(authority->memory);
	list = palloc(sizeof(IdList));
	*list = (IdList){pstrdup(permission), type, is_whole_only,
					 list_organizations(find_places(authority, permission), type, is_whole_only)};
	authority->id_lists = lappend(authority->id_lists, list);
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
		places = find_places(sandbox_running()->authority, permission);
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
	places = find_places(sandbox_running()->authority, permission);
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
