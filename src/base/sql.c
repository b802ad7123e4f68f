/*
 * The one way to run SQL: prepares lazily, keeps plans, and hands results to the caller.
 */
#include "base/wisp.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "jit/jit.h"
#include "miscadmin.h"
#include "optimizer/cost.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
#include "utils/tuplestore.h"

#include "base/compat.h"
#include "base/settings.h"
#include "base/sql.h"

StaticAssertDecl(FLOAT8PASSBYVAL, "64-bit values must fit in a Datum");

/* The planner's choices that we withhold from indexed statements. */
static bool *const planner_switches[] = {&enable_seqscan, &enable_bitmapscan, &enable_hashjoin,
										 &enable_mergejoin, &jit_enabled};

static bool running_ours;

static void
free_plan(void *argument)
{
	Statement *statement = argument;

	if (statement->plan != NULL)
		SPI_freeplan(statement->plan);
}

Statement *
sql_statement(const char *text, StatementKind kind)
{
	Statement *statement = palloc(sizeof(Statement));
	MemoryContextCallback *callback = palloc(sizeof(MemoryContextCallback));

	*statement = (Statement){pstrdup(text), kind};
	*callback = (MemoryContextCallback){free_plan, statement};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, callback);
	return statement;
}

static bool
is_indexed(const Statement *statement)
{
	return statement->kind == STATEMENT_INDEXED || statement->kind == STATEMENT_CURRENT;
}

static void
prepare(Statement *statement, const Value *values, int count)
{
	Oid *types = palloc(sizeof(Oid) * count);
	SPIPlanPtr plan;

	for (int i = 0; i < count; i++)
		types[i] = values[i].type;
	plan = SPI_prepare_cursor(
		statement->text, count, types,
		is_indexed(statement) || statement->kind == STATEMENT_CALL ? CURSOR_OPT_GENERIC_PLAN : 0);
	if (plan == NULL || SPI_keepplan(plan) != 0)
		elog(ERROR, "could not prepare \"%s\": %s", statement->text,
			 SPI_result_code_string(SPI_result));
	statement->plan = plan;
}

static void
execute(Statement *statement, const Value *values, int count)
{
	Datum *datums = palloc(sizeof(Datum) * count);
	char *nulls = palloc(count);
	int outcome;

	if (statement->plan == NULL)
		prepare(statement, values, count);
	for (int i = 0; i < count; i++)
	{
		datums[i] = values[i].datum;
		nulls[i] = values[i].is_null ? 'n' : ' ';
	}

	/* A parallel query's leader can take no new snapshot. */
	if (IsInParallelMode())
		outcome = SPI_execute_plan(statement->plan, datums, nulls, true, 0);
	else if (statement->kind == STATEMENT_CURRENT && IsolationUsesXactSnapshot())
		outcome = SPI_execute_snapshot(statement->plan, datums, nulls, GetLatestSnapshot(),
									   InvalidSnapshot, false, true, 0);
	else
		outcome = SPI_execute_plan(statement->plan, datums, nulls, false, 0);
	if (outcome < 0)
		elog(ERROR, "could not run \"%s\": %s", statement->text, SPI_result_code_string(outcome));
}

Rows *
sql_execute(Statement *statement, const Value *values, int count)
{
	MemoryContext caller = CurrentMemoryContext;
	Rows *rows = palloc0(sizeof(Rows));
	bool was_ours = running_ours;
	bool indexed = is_indexed(statement);
	bool switches[lengthof(planner_switches)];

	SPI_connect();

	/* Any call may plan again. Going through SET would cost more than most statements do. */
	running_ours = statement->kind < STATEMENT_FOREIGN;
	for (size_t i = 0; indexed && i < lengthof(switches); i++)
	{
		switches[i] = *planner_switches[i];
		*planner_switches[i] = false;
	}
	PG_TRY();
	{
		execute(statement, values, count);
	}
	PG_FINALLY();
	{
		running_ours = was_ours;
		for (size_t i = 0; indexed && i < lengthof(switches); i++)
			*planner_switches[i] = switches[i];
	}
	PG_END_TRY();

	rows->count = (int) SPI_processed;
	if (SPI_tuptable != NULL && SPI_processed > 0)
	{
		rows->table = SPI_tuptable;
		MemoryContextSetParent(SPI_tuptable->tuptabcxt, caller);
		rows->datums = SPI_palloc(sizeof(Datum) * SPI_tuptable->tupdesc->natts);
		rows->nulls = SPI_palloc(sizeof(bool) * SPI_tuptable->tupdesc->natts);
	}
	SPI_finish();
	return rows;
}

void
sql_utility(const char *format, ...)
{
	StringInfoData text;
	int needed = 0;

	initStringInfo(&text);
	do
	{
		va_list arguments;

		enlargeStringInfo(&text, needed);
		va_start(arguments, format);
		needed = appendStringInfoVA(&text, format, arguments);
		va_end(arguments);
	} while (needed > 0);

	SPI_connect();
	if (SPI_execute(text.data, false, 0) != SPI_OK_UTILITY)
		elog(ERROR, "could not run \"%s\"", text.data);
	SPI_finish();
}

bool
sql_is_ours(void)
{
	return running_ours;
}

Caller
sql_become_owner(void)
{
	HeapTuple schema = SearchSysCache1(NAMESPACENAME, CStringGetDatum("wisp_private"));
	Caller caller;

	if (!HeapTupleIsValid(schema))
		elog(ERROR, "schema wisp_private is missing");
	GetUserIdAndSecContext(&caller.user, &caller.security_context);
	SetUserIdAndSecContext(((Form_pg_namespace) GETSTRUCT(schema))->nspowner,
						   caller.security_context | SECURITY_LOCAL_USERID_CHANGE);
	ReleaseSysCache(schema);
	caller.nest_level = NewGUCNestLevel();
	settings_set("search_path", "pg_catalog, pg_temp", GUC_ACTION_SAVE);
	return caller;
}

void
sql_become_caller(Caller caller)
{
	AtEOXact_GUC(true, caller.nest_level);
	SetUserIdAndSecContext(caller.user, caller.security_context);
}

Oid
sql_private_relation(const char *name)
{
	return get_relname_relid(name, get_namespace_oid("wisp_private", true));
}

void
rows_return(ReturnSetInfo *result, const Value *values, int count)
{
	Datum *datums = palloc(sizeof(Datum) * count);
	bool *nulls = palloc(sizeof(bool) * count);

	if (count != result->setDesc->natts)
		elog(ERROR, "the result has %d columns, not %d", result->setDesc->natts, count);
	for (int i = 0; i < count; i++)
	{
		datums[i] = values[i].datum;
		nulls[i] = values[i].is_null;
	}
	tuplestore_putvalues(result->setResult, result->setDesc, datums, nulls);
}

bool
rows_next(Rows *rows)
{
	if (rows->table == NULL || rows->next_row >= rows->count)
		return false;
	heap_deform_tuple(rows->table->vals[rows->next_row++], rows->table->tupdesc, rows->datums,
					  rows->nulls);
	rows->next_column = 0;
	return true;
}

bool
rows_next_afresh(Rows *rows)
{
	if (rows->row_memory == NULL)
		rows->row_memory =
			AllocSetContextCreate(CurrentMemoryContext, "pg_wisp row", ALLOCSET_DEFAULT_SIZES);
	MemoryContextSwitchTo(MemoryContextGetParent(rows->row_memory));
	MemoryContextReset(rows->row_memory);
	if (!rows_next(rows))
		return false;
	CHECK_FOR_INTERRUPTS();
	MemoryContextSwitchTo(rows->row_memory);
	return true;
}

Rows *
rows_first(Rows *rows)
{
	return rows_next(rows) ? rows : NULL;
}

Datum
row_datum(Rows *rows)
{
	int column = rows->next_column++;

	if (column >= rows->table->tupdesc->natts)
		elog(ERROR, "the result has no column %d", column + 1);
	return rows->nulls[column] ? (Datum) 0 : rows->datums[column];
}

char *
row_text(Rows *rows)
{
	Datum datum = row_datum(rows);

	return datum != 0 ? TextDatumGetCString(datum) : NULL;
}

Id
row_id(Rows *rows)
{
	Datum datum = row_datum(rows);

	return datum != 0 ? *DatumGetUUIDP(datum) : NO_ID;
}

ItemPointerData
row_location(Rows *rows)
{
	Datum datum = row_datum(rows);

	return datum != 0 ? *(ItemPointer) DatumGetPointer(datum) : (ItemPointerData){0};
}

List *
row_texts(Rows *rows)
{
	Datum datum = row_datum(rows);

	return datum != 0 ? texts_of_array(datum) : NIL;
}

void *
row_varlena(Rows *rows)
{
	Datum datum = row_datum(rows);

	return datum != 0 ? PG_DETOAST_DATUM(datum) : NULL;
}

int
row_choice(Rows *rows, const char *const *choices)
{
	char *word = row_text(rows);

	if (word == NULL)
		return 0;
	for (int i = 0; choices[i] != NULL; i++)
		if (strcmp(word, choices[i]) == 0)
			return i;
	elog(ERROR, "unexpected stored value \"%s\"", word);
}
