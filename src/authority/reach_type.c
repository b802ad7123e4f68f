/*
 * The SQL type wisp.reach: its input and output, casts and operators.
 */
#include "base/wisp.h"

#include "common/hashfn.h"
#include "libpq/pqformat.h"

#include "authority/reach.h"
#include "base/json.h"

/* The binary form is this byte and then the text, so it gets every check that text does. */
#define BINARY_VERSION 1

/* As drivers write one: empty, or with a quoted first element. In JSON, a colon would follow it. */
static bool
is_array_literal(const char *text)
{
	if (strncmp(text, "{\"", 2) != 0)
		return strcmp(text, "{}") == 0;
	for (const char *at = text + 2; *at != '\0'; at++)
	{
		if (*at == '"')
			return at[1] == ',' || at[1] == '}';
		if (*at == '\\' && at[1] != '\0')
			at++;
	}
	return false;
}

static void
hint_at_json(void *text)
{
	if (is_array_literal(text))
		errhint(
			"This looks like a PostgreSQL array. Pass JSON text, as JSON.stringify() gives. The empty reach is [].");
}

static const Reach *
parse(const char *text)
{
	ErrorContextCallback context = {error_context_stack, hint_at_json, (void *) text};
	const Reach *reach;

	error_context_stack = &context;
	reach = reach_from_json(json_root(json_parse(text)), "reach");
	error_context_stack = context.previous;
	return reach;
}

SQL_FUNCTION(wisp_reach_in)
{
	PG_RETURN_POINTER(parse(PG_GETARG_CSTRING(0)));
}

SQL_FUNCTION(wisp_reach_out)
{
	PG_RETURN_CSTRING(json_print(reach_to_json(PG_GETARG_REACH(0))));
}

SQL_FUNCTION(wisp_reach_recv)
{
	StringInfo message = (StringInfo) PG_GETARG_POINTER(0);
	int version = pq_getmsgbyte(message);
	int length;

	if (version != BINARY_VERSION)
		ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
				errmsg("cannot read version %d of the binary form of a reach", version));
	PG_RETURN_POINTER(parse(pq_getmsgtext(message, message->len - message->cursor, &length)));
}

SQL_FUNCTION(wisp_reach_send)
{
	char *text = json_print(reach_to_json(PG_GETARG_REACH(0)));
	StringInfoData message;

	pq_begintypsend(&message);
	pq_sendbyte(&message, BINARY_VERSION);
	pq_sendtext(&message, text, (int) strlen(text));
	PG_RETURN_BYTEA_P(pq_endtypsend(&message));
}

SQL_FUNCTION(wisp_reach_from_jsonb)
{
	PG_RETURN_POINTER(reach_from_json(json_root(PG_GETARG_JSONB_P(0)), "reach"));
}

SQL_FUNCTION(wisp_reach_to_jsonb)
{
	PG_RETURN_JSONB_P(reach_to_json(PG_GETARG_REACH(0)));
}

SQL_FUNCTION(wisp_reach_contains)
{
	PG_RETURN_BOOL(reach_contains(PG_GETARG_REACH(0), PG_GETARG_REACH(1)));
}

SQL_FUNCTION(wisp_reach_contained)
{
	PG_RETURN_BOOL(reach_contains(PG_GETARG_REACH(1), PG_GETARG_REACH(0)));
}

/* Hashing and grouping call this and the next in memory that lasts for the whole query. */
SQL_FUNCTION(wisp_reach_equal)
{
	struct varlena *a = PG_GETARG_VARLENA_P(0);
	struct varlena *b = PG_GETARG_VARLENA_P(1);
	bool equal = reach_equal((const Reach *) a, (const Reach *) b);

	PG_FREE_IF_COPY(a, 0);
	PG_FREE_IF_COPY(b, 1);
	PG_RETURN_BOOL(equal);
}

SQL_FUNCTION(wisp_reach_hash)
{
	struct varlena *reach = PG_GETARG_VARLENA_P(0);
	uint32 hash =
		hash_bytes((const unsigned char *) VARDATA(reach), (int) VARSIZE(reach) - VARHDRSZ);

	PG_FREE_IF_COPY(reach, 0);
	PG_RETURN_UINT32(hash);
}

SQL_FUNCTION(wisp_reach_not_equal)
{
	PG_RETURN_BOOL(!reach_equal(PG_GETARG_REACH(0), PG_GETARG_REACH(1)));
}

SQL_FUNCTION(wisp_reach_intersect)
{
	PG_RETURN_POINTER(reach_intersect(PG_GETARG_REACH(0), PG_GETARG_REACH(1)));
}

SQL_FUNCTION(wisp_reach_union)
{
	PG_RETURN_POINTER(reach_union(PG_GETARG_REACH(0), PG_GETARG_REACH(1)));
}
