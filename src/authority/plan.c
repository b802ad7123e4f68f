/*
 * Plans: the commercial gate.
 */
#include "base/wisp.h"

#include <math.h>

#include "utils/numeric.h"

#include "authority/grant.h"
#include "authority/identity.h"
#include "authority/plan.h"
#include "base/argument.h"
#include "base/cache.h"
#include "base/definition.h"

static void *
load_plan(const char *name)
{
	static Statement find = {"SELECT includes_wisp FROM wisp_private.plans WHERE name = $1",
							 STATEMENT_CURRENT};
	Rows *row = sql_row(&find, value_text(name));
	PartnerPlan *plan = palloc(sizeof(PartnerPlan));

	*plan = (PartnerPlan){row != NULL, row != NULL && row_bool(row)};
	return plan;
}

const PartnerPlan *
plan_get(const char *name)
{
	static Cache cache = {load_plan};

	return cache_get(&cache, name);
}

Value
argument_cents(FunctionCallInfo fcinfo, int n)
{
	double cents =
		PG_ARGISNULL(n)
			? 0
			: DatumGetFloat8(DirectFunctionCall1(numeric_float8_no_overflow, PG_GETARG_DATUM(n)));

	if (!isfinite(cents) || cents < 0)
		report_invalid("\"%s\" must be a number of cents, zero or more", argument_field(fcinfo, n));
	return value_argument(fcinfo, n, NUMERICOID);
}

/* Returns whether the plan includes Wisp, which nobody else can change until we commit. */
static bool
lock_plan(const char *name)
{
	definition_lock("plan");
	return plan_get(name)->includes_wisp;
}

/* Grants pause or resume when their partner's plan loses or gains Wisp. */
static void
follow_plan(const char *name, bool included_before)
{
	static Statement find_partners = {
		"SELECT id FROM wisp_private.partner WHERE plan = $1 ORDER BY id", STATEMENT_SCANNING};
	Rows *rows;

	cache_invalidate();
	if (plan_get(name)->includes_wisp == included_before)
		return;
	rows = sql_run(&find_partners, value_text(name));
	while (rows_next(rows))
		grants_follow_partner(row_text(rows));
}

SQL_FUNCTION(wisp_put_plan)
{
	static Statement put = {
		"INSERT INTO wisp_private.plan (name, includes_wisp, daily_cents, ceiling_cents) "
		"VALUES ($1, $2, $3, $4) "
		"ON CONFLICT (name, shipped) DO UPDATE SET includes_wisp = $2, daily_cents = $3,"
		"  ceiling_cents = coalesce($4, plan.ceiling_cents) "
		"RETURNING ceiling_cents < daily_cents"};
	const char *name;
	bool included_before;

	identity_refuse_in_tool();
	arguments_require(fcinfo, 3);
	name = argument_name(fcinfo, 0);
	included_before = lock_plan(name);
	if (row_bool(sql_row(&put, value_text(name), value_argument(fcinfo, 1, BOOLOID),
						 argument_cents(fcinfo, 2), argument_cents(fcinfo, 3))))
		report_invalid("\"ceiling_cents\" cannot be less than \"daily_cents\"");
	follow_plan(name, included_before);
	PG_RETURN_TEXT_P(cstring_to_text(name));
}

SQL_FUNCTION(wisp_drop_plan)
{
	const char *name;
	bool included_before;
	bool was_there;

	identity_refuse_in_tool();
	arguments_require(fcinfo, 1);
	name = argument_name(fcinfo, 0);
	included_before = lock_plan(name);
	was_there = definition_drop("plan", name);
	follow_plan(name, included_before);
	PG_RETURN_BOOL(was_there);
}
