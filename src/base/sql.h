/*
 * The one way to run SQL.
 *
 * Our statements run as the extension's owner with search_path pinned: inside a definer function,
 * in a worker, or after sql_become_owner().
 */
#ifndef WISP_SQL_H
#define WISP_SQL_H

#include "executor/spi.h"
#include "utils/jsonb.h"

#include "base/value.h"

typedef enum StatementKind
{
	/* Ours, and planned once, through indexes, however small the tables are at that time. */
	STATEMENT_INDEXED,
	/* The same, and it sees the newest commits at any isolation level. It must not write. */
	STATEMENT_CURRENT,
	/* Ours, and free to read whole tables. */
	STATEMENT_SCANNING,
	/* On the application's tables. */
	STATEMENT_FOREIGN,
	/* Calls one of the application's functions, and is planned once. */
	STATEMENT_CALL,
} StatementKind;

/* Prepared on first use, with the types of that call's values. */
typedef struct Statement
{
	const char *text;
	StatementKind kind;
	SPIPlanPtr plan;
} Statement;

/* A result, in the caller's memory context, read row by row and column by column. */
typedef struct Rows
{
	int count; /* returned or changed */
	int next_row;
	int next_column;
	SPITupleTable *table;
	Datum *datums;
	bool *nulls;
	MemoryContext row_memory;
} Rows;

/* A statement built at run time. Its plan goes with the current memory context. */
extern Statement *sql_statement(const char *text, StatementKind kind);

extern Rows *sql_execute(Statement *statement, const Value *values, int count);

#define sql_run(statement, ...) sql_execute(statement, VALUE_LIST(__VA_ARGS__))

/* The result, standing on its first row; NULL if there is none. */
#define sql_row(statement, ...) rows_first(sql_run(statement, __VA_ARGS__))

/* Runs DDL as the current user. */
extern void sql_utility(const char *format, ...) pg_attribute_printf(1, 2);

/* Whether the innermost running statement is one of ours. */
extern bool sql_is_ours(void);

/*
 * For functions that start out as their caller, to resolve names and run DDL with the caller's
 * rights. An error undoes it, as it ends the transaction or subtransaction.
 */
typedef struct Caller
{
	Oid user;
	int security_context;
	int nest_level;
} Caller;

extern Caller sql_become_owner(void);
extern void sql_become_caller(Caller caller);

/* One of our own tables or sequences. */
extern Oid sql_private_relation(const char *name);

/* Adds a row to the result of a function that has called InitMaterializedSRF(). */
extern void rows_return(ReturnSetInfo *result, const Value *values, int count);

extern bool rows_next(Rows *rows);
extern Rows *rows_first(Rows *rows);

/* A loop over many rows, whose body's memory is freed after each. It must run to the end. */
#define foreach_row(rows) while (rows_next_afresh(rows))
extern bool rows_next_afresh(Rows *rows);

/* Each takes the next column. SQL's NULL gives NULL, zero or false. */
extern Datum row_datum(Rows *rows);
extern char *row_text(Rows *rows);
extern Id row_id(Rows *rows);
extern ItemPointerData row_location(Rows *rows);
extern List *row_texts(Rows *rows);
extern void *row_varlena(Rows *rows);

/* The place of the next column's text in a NULL-terminated list; 0 for NULL. */
extern int row_choice(Rows *rows, const char *const *choices);

#define row_json(rows) ((Jsonb *) row_varlena(rows))
#define row_bool(rows) DatumGetBool(row_datum(rows))
#define row_int(rows) DatumGetInt32(row_datum(rows))
#define row_bigint(rows) DatumGetInt64(row_datum(rows))
#define row_time(rows) ((TimestampTz) row_bigint(rows))

#endif
