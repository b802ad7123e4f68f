/*
 * Fits plans to a person who reaches only a few sites.
 *
 * The policy's own condition tests each row's site. It cannot give an index a list of sites, since
 * a whole organization has sites that nobody has listed. Where the reach does list them all, the
 * planner is given that list as a constant, and the plan is dropped before another reach uses it.
 */
#include "base/wisp.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "nodes/supportnodes.h"
#include "optimizer/planmain.h"
#include "utils/array.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "authority/key.h"
#include "authority/sandbox.h"
#include "authority/site_plan.h"

/* An index may be searched once for each organization with each site. */
#define MOST_SEARCHES 10000

/* What a plan knows of the reach, for one permission. */
typedef struct Fitting
{
	const char *permission;
	List *sites;   /* none for a plan that suits any reach */
	bool is_exact; /* every organization has all of the sites */
} Fitting;

/* Those of the cached plans, which depend on our type so that they alone can be dropped. */
static List *fittings;
static MemoryContext memory;
static Oid marker_type;

static Fitting
fitting_for(const Reach *reach, const char *permission)
{
	ReachPlaces places = reach_places(reach, permission);
	Fitting fitting = {permission};
	int pairs = 0;

	for (int i = 0; i < places.count; i++)
	{
		pairs += reach_site_count(places, i);
		if (reach_site_count(places, i) == 0 || (int64) pairs * places.count > MOST_SEARCHES)
			return (Fitting){permission};

		/* One organization's sites do not repeat. */
		for (int j = 0; j < reach_site_count(places, i); j++)
			if (i == 0 || !list_member_text(fitting.sites, reach_site(places, i, j)))
				fitting.sites = lappend(fitting.sites, (char *) reach_site(places, i, j));
	}
	fitting.is_exact = pairs > 0 && pairs == places.count * list_length(fitting.sites);
	return fitting;
}

static bool
fits(const Fitting *made, const Reach *reach)
{
	Fitting needed = fitting_for(reach, made->permission);

	if (needed.is_exact != made->is_exact || list_length(needed.sites) != list_length(made->sites))
		return false;
	for (int i = 0; i < list_length(needed.sites); i++)
		if (strcmp(list_nth(needed.sites, i), list_nth(made->sites, i)) != 0)
			return false;
	return true;
}

void
site_plan_follow(const Reach *reach)
{
	for (int i = 0; i < list_length(fittings); i++)
	{
		if (fits(list_nth(fittings, i), reach))
			continue;
		CallSyscacheCallbacks(TYPEOID,
							  GetSysCacheHashValue1(TYPEOID, ObjectIdGetDatum(marker_type)));
		fittings = NIL;
		MemoryContextReset(memory);
	}
}

/* Those that are remembered fit the running reach, since it was followed. */
static const Fitting *
remember_fitting(const char *permission)
{
	MemoryContext caller;
	Fitting *fitting;

	for (int i = 0; i < list_length(fittings); i++)
		if (strcmp(((Fitting *) list_nth(fittings, i))->permission, permission) == 0)
			return list_nth(fittings, i);

	if (memory == NULL)
		memory =
			AllocSetContextCreate(TopMemoryContext, "pg_wisp site plans", ALLOCSET_SMALL_SIZES);
	caller = MemoryContextSwitchTo(memory);
	fitting = palloc(sizeof(Fitting));
	*fitting = fitting_for(sandbox_running()->authority->reach, pstrdup(permission));
	for (int i = 0; i < list_length(fitting->sites); i++)
		lfirst(list_nth_cell(fitting->sites, i)) = pstrdup(list_nth(fitting->sites, i));
	fittings = lappend(fittings, fitting);
	MemoryContextSwitchTo(caller);
	return fitting;
}

/* Such a statement has a better index, and planning it again would cost more than running it. */
static bool
picks_rows_by(Node *condition, Node *id)
{
	List *parts = is_andclause(condition) ? ((BoolExpr *) condition)->args : NIL;

	if (condition != NULL && IsA(condition, FromExpr))
		parts = list_make1(((FromExpr *) condition)->quals);
	else if (condition != NULL && IsA(condition, List))
		parts = (List *) condition;
	for (int i = 0; i < list_length(parts); i++)
		if (picks_rows_by(list_nth(parts, i), id))
			return true;
	return is_opclause(condition) && list_member(((OpExpr *) condition)->args, id);
}

static Expr *
is_among(Expr *site, const List *names)
{
	Oid type = exprType((Node *) site);
	ArrayBuildState *ids = initArrayResult(type, CurrentMemoryContext, false);
	ScalarArrayOpExpr *test = makeNode(ScalarArrayOpExpr);

	for (int i = 0; i < list_length(names); i++)
	{
		Value id = key_value(list_nth(names, i), type);

		if (!id.is_null)
			accumArrayResult(ids, id.datum, false, type, CurrentMemoryContext);
	}
	test->opno = lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr;
	test->opfuncid = get_opcode(test->opno);
	test->useOr = true;
	test->inputcollid = exprCollation((Node *) site);
	test->args =
		list_make2(site, makeConst(get_array_type(type), -1, get_typcollation(type), -1,
								   makeArrayResult(ids, CurrentMemoryContext), false, false));
	test->location = -1;
	return (Expr *) test;
}

/* The planner's support function for reachable_site(condition, permission, id, site). */
SQL_FUNCTION(wisp_fit_to_sites)
{
	SupportRequestSimplify *request = (SupportRequestSimplify *) PG_GETARG_POINTER(0);
	const Fitting *fitting;
	const Const *permission;
	const List *arguments;
	Expr *among;

	if (!IsA(request, SupportRequestSimplify) || request->root == NULL || sandbox_running() == NULL)
		PG_RETURN_POINTER(NULL);
	arguments = request->fcall->args;
	permission = lsecond(arguments);
	if (!IsA(permission, Const) || permission->constisnull ||
		!OidIsValid(key_type(exprType(lfourth(arguments)))) ||
		picks_rows_by((Node *) request->root->parse->jointree, lthird(arguments)))
		PG_RETURN_POINTER(linitial(arguments));

	fitting = remember_fitting(TextDatumGetCString(permission->constvalue));
	marker_type = GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid, CStringGetDatum("reach"),
								  ObjectIdGetDatum(get_func_namespace(request->fcall->funcid)));
	record_plan_type_dependency(request->root, marker_type);
	if (fitting->sites == NIL)
		PG_RETURN_POINTER(linitial(arguments));
	among = is_among(lfourth(arguments), fitting->sites);
	PG_RETURN_POINTER(fitting->is_exact ? among
										: make_andclause(list_make2(among, linitial(arguments))));
}

SQL_FUNCTION(wisp_reachable_site)
{
	PG_RETURN_BOOL(!PG_ARGISNULL(0) && PG_GETARG_BOOL(0));
}
