/*
 * Deletes what has been kept long enough, a little at a time. With nothing due it writes nothing.
 */
#include "base/wisp.h"

#include "base/hook.h"
#include "worker/process.h"
#include "worker/retention.h"

#define DELETED_AT_ONCE 1000
#define ACTIVITY "deleting old history"

static Hook(Statement *) statements;
static bool has_more;

void
retention_register(Statement *statement)
{
	hook_add(statements, statement);
}

static void
delete_old_rows(void *statement)
{
	TimestampTz now = clock_now();
	TimestampTz cutoff = now - SECONDS(settings.retention);

	/* Ids follow the real clock, which the test clock may be behind. */
	Id first_kept = id_at(cutoff - Min(SECONDS(settings.clock_offset), 0));

	has_more |= sql_run(statement, value_time(cutoff), value_id(first_kept),
						value_bigint(DELETED_AT_ONCE), value_time(now))
					->count >= DELETED_AT_ONCE;
}

static void
delete_from_every_table(void *unused)
{
	for (int i = 0; i < statements.count; i++)
		delete_old_rows(statements.functions[i]);
}

bool
retention_run(void)
{
	has_more = false;
	if (process_transact(ACTIVITY, delete_from_every_table, NULL) == 0)
		return has_more;

	/* A table that is locked must not keep the others' history. */
	has_more = false;
	for (int i = 0; i < statements.count; i++)
		process_transact(ACTIVITY, delete_old_rows, statements.functions[i]);
	return has_more;
}
