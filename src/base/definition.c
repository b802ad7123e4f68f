/*
 * Named configuration, some of which ships with the extension.
 */
#include "base/wisp.h"

#include "storage/lmgr.h"

#include "base/cache.h"
#include "base/definition.h"
#include "base/sql.h"

void
definition_lock(const char *table)
{
	LockRelationOid(sql_private_relation(table), ShareRowExclusiveLock);
}

bool
definition_drop(const char *table, const char *name)
{
	Statement *drop = sql_statement(
		psprintf("WITH dropped AS (DELETE FROM wisp_private.%1$s WHERE name = $1 AND NOT shipped"
				 "  RETURNING 1) "
				 "SELECT EXISTS (SELECT FROM dropped),"
				 "  EXISTS (SELECT FROM wisp_private.%1$s WHERE name = $1 AND shipped)",
				 table),
		STATEMENT_INDEXED);
	Rows *row = sql_row(drop, value_text(name));
	bool was_there = row_bool(row);

	if (!was_there && row_bool(row))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot drop %s \"%s\", which ships with the extension", table, name));
	cache_invalidate();
	return was_there;
}
