/*
 * A typed value on its way into a statement or a row.
 */
#ifndef WISP_VALUE_H
#define WISP_VALUE_H

#include "catalog/pg_type_d.h"
#include "nodes/pg_list.h"
#include "utils/builtins.h"

#include "base/id.h"

typedef struct Value
{
	Oid type;
	bool is_null;
	Datum datum;
} Value;

/* NULL pointers, and ids and times that stand for none, become SQL's NULL. */

static inline Value
value_text(const char *text)
{
	return (Value){TEXTOID, text == NULL, text != NULL ? CStringGetTextDatum(text) : 0};
}

static inline Value
value_id(Id id)
{
	return (Value){UUIDOID, !id_is_set(id), id_is_set(id) ? id_datum(id) : 0};
}

static inline Value
value_time(TimestampTz time)
{
	return (Value){TIMESTAMPTZOID, time == 0, Int64GetDatum(time)};
}

static inline Value
value_json(const void *jsonb)
{
	return (Value){JSONBOID, jsonb == NULL, PointerGetDatum(jsonb)};
}

static inline Value
value_bool(bool flag)
{
	return (Value){BOOLOID, false, BoolGetDatum(flag)};
}

static inline Value
value_int(int32 number)
{
	return (Value){INT4OID, false, Int32GetDatum(number)};
}

static inline Value
value_bigint(int64 number)
{
	return (Value){INT8OID, false, Int64GetDatum(number)};
}

static inline Value
value_oid(Oid oid)
{
	return (Value){OIDOID, false, ObjectIdGetDatum(oid)};
}

/* One of the running function's own arguments, as it came. */
static inline Value
value_argument(FunctionCallInfo fcinfo, int n, Oid type)
{
	return (Value){type, PG_ARGISNULL(n), PG_GETARG_DATUM(n)};
}

/* Arrays, from lists of strings and of pointers to ids. */
extern Value value_texts(const List *texts);
extern Value value_ids(const List *ids);

/* The strings of a text[], which may include NULL. */
extern List *texts_of_array(Datum array);

extern bool list_member_text(const List *texts, const char *text);

/* A C array of the values, and its length, as two arguments. */
#define VALUE_LIST(...)                                                                            \
	(Value[]){{0}, __VA_ARGS__} + 1, (int) (sizeof((Value[]){{0}, __VA_ARGS__}) / sizeof(Value)) - 1

#endif
