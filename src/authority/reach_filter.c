/*
 * Questions about a reach that the views ask.
 */
#include "base/wisp.h"

#include "utils/builtins.h"

#include "authority/reach_internal.h"

SQL_FUNCTION(wisp_allows_somewhere)
{
	PG_RETURN_BOOL(
		reach_allows_somewhere(PG_GETARG_REACH(0), TextDatumGetCString(PG_GETARG_DATUM(1))));
}

/* Whether the reach has the permission in every place that the other has anything. */
SQL_FUNCTION(wisp_allows_throughout)
{
	const Reach *reach = PG_GETARG_REACH(0);
	const char *permission = TextDatumGetCString(PG_GETARG_DATUM(1));
	const Reach *other = PG_GETARG_REACH(2);

	for (int i = 0; i < other->count; i++)
		if (!reach_contains(reach,
							reach_rename(other, reach_rule(other, i).permission, permission)))
			PG_RETURN_BOOL(false);
	PG_RETURN_BOOL(true);
}
