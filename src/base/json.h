/*
 * Reading and building jsonb.
 */
#ifndef WISP_JSON_H
#define WISP_JSON_H

#include "nodes/pg_list.h"
#include "utils/jsonb.h"

extern JsonbValue *json_root(Jsonb *json);
extern Jsonb *json_parse(const char *text);
extern char *json_print(Jsonb *json);

/* These accept NULL, for a member that is absent. */
extern bool json_is_null(const JsonbValue *value);
extern bool json_is_object(const JsonbValue *value);
extern bool json_is_array(const JsonbValue *value);

/* An object's member, or NULL. */
extern JsonbValue *json_member(const JsonbValue *object, const char *key);

/* How many members or elements an object or array has. */
extern int json_count(const JsonbValue *container);

/* A string, number or boolean as text; NULL for anything else. */
extern char *json_text(const JsonbValue *value);

/* The text of a scalar, or of each element of an array; none for null or an absent member. */
extern List *json_texts(const JsonbValue *value);

/* A whole number that fits; false for anything else. */
extern bool json_integer(const JsonbValue *value, int32 *result);

/* How the value is too large or too deep, in words that follow "is"; or NULL. */
extern const char *json_excess(Jsonb *json, int max_bytes);

/* The same, as an error that names the field. */
extern void json_check_limits(Jsonb *json, int max_bytes, const char *field);

/* Raises an error unless this is an object with only these keys (a NULL-terminated list). */
extern void json_check_keys(const JsonbValue *object, const char *const *keys, const char *field);

typedef struct JsonCursor
{
	JsonbIterator *iterator;
	char *key;
	int index;
	JsonbValue *value;
} JsonCursor;

extern JsonCursor json_cursor(const JsonbValue *container);
extern bool json_next(JsonCursor *cursor);

#define foreach_member(cursor, object)                                                             \
	for (JsonCursor cursor = json_cursor(object); json_next(&(cursor));)
#define foreach_element(cursor, array) foreach_member (cursor, array)

/* Builds one value. Start from {0}. The key is NULL for the root and inside arrays. */
typedef struct JsonBuilder
{
	JsonbParseState *state;
	JsonbValue *root;
} JsonBuilder;

extern void json_begin_object(JsonBuilder *builder, const char *key);
extern void json_begin_array(JsonBuilder *builder, const char *key);
extern void json_end(JsonBuilder *builder);
extern void json_add(JsonBuilder *builder, const char *key, JsonbValue *value);
extern void json_add_text(JsonBuilder *builder, const char *key, const char *text);
extern void json_add_bool(JsonBuilder *builder, const char *key, bool flag);
extern Jsonb *json_finish(JsonBuilder *builder);

#endif
