/*
 * The part of JSON Schema that describes a tool's arguments and a recipe's inputs.
 */
#ifndef WISP_SCHEMA_H
#define WISP_SCHEMA_H

#include "nodes/pg_list.h"
#include "utils/jsonb.h"

typedef struct Schema Schema;

/*
 * Allocates in the current memory context, and keeps pointers into the JSON. A malformed schema,
 * or a keyword that we would not enforce, raises an error that names its path from this field.
 */
extern Schema *schema_compile(const JsonbValue *json, const char *field);

extern bool schema_allows_object(const Schema *schema);

/*
 * Returns the value with defaults filled in and scalars in the schema's own types: the value
 * itself when nothing changes. If it does not fit, returns NULL and sets *problem to a lowercase
 * phrase that names the field and the cause. Raises no error for any value.
 */
extern Jsonb *schema_apply(const Schema *schema, Jsonb *value, char **problem);

/* Why no object with just these keys could fit, in the same words; or NULL. */
extern const char *schema_check_keys(const Schema *schema, const List *keys);

#endif
