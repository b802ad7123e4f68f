/*
 * The application's functions: handlers, preconditions and escalations.
 */
#ifndef WISP_ROUTINE_H
#define WISP_ROUTINE_H

#include "nodes/pg_list.h"
#include "utils/jsonb.h"

typedef struct Parameter
{
	const char *name; /* NULL if it has none */
	Oid type;
	bool has_default;
	bool defaults_to_value;       /* rather than to NULL */
	struct Statement *conversion; /* made on first use */
} Parameter;

typedef struct Routine
{
	Oid oid;
	const char *name; /* qualified and quoted */
	List *parameters;
	bool returns_set;
	Oid result_type;
	bool takes_whole_object; /* its one jsonb parameter is given all the arguments */

	MemoryContext memory;
	List *variants;
} Routine;

/* Finds a function by its name, with or without a signature, on the current search_path. */
extern Oid routine_find(const char *name, const char *field);

/* NULL if there is no such function. */
extern Routine *routine_load(Oid oid);

/* The JSON Schema of its parameters. */
extern Jsonb *routine_schema(const Routine *routine);

/* The parameters whose arguments may fit the schema and not the SQL type, as a date may. */
extern List *routine_doubts(const Routine *routine, Jsonb *arguments);

/* Runs inside a sandbox, and raises an error if the argument is not of the parameter's type. */
extern void routine_convert(const Routine *routine, Parameter *parameter, Jsonb *arguments);

/* Runs inside a sandbox, and gives the value as JSON. */
extern Jsonb *routine_call(Routine *routine, Jsonb *arguments);

#endif
