/*
 * The compiled form of a JSON Schema.
 */
#ifndef WISP_SCHEMA_INTERNAL_H
#define WISP_SCHEMA_INTERNAL_H

#include "nodes/pg_list.h"

#include "action/schema.h"

/* The most that a message quotes of a name or a value. */
#define SCHEMA_CLIP_BYTES 64

/* In the order of schema_type_names. */
typedef enum SchemaType
{
	SCHEMA_STRING = 1 << 0,
	SCHEMA_INTEGER = 1 << 1,
	SCHEMA_NUMBER = 1 << 2,
	SCHEMA_BOOLEAN = 1 << 3,
	SCHEMA_OBJECT = 1 << 4,
	SCHEMA_ARRAY = 1 << 5,
	SCHEMA_NULL = 1 << 6,
	SCHEMA_ANY = (1 << 7) - 1
} SchemaType;

extern const char *const schema_type_names[];

typedef struct SchemaProperty
{
	JsonbValue key;
	const Schema *schema; /* NULL when only "required" names it */
	bool required;
} SchemaProperty;

typedef struct SchemaChoice
{
	const JsonbValue *value;
	const char *keyword; /* a string, trimmed and in lower case */
} SchemaChoice;

typedef struct SchemaRange
{
	int32 min;
	int32 max;
} SchemaRange;

/* A keyword that is absent leaves its field NULL, or its range as wide as can be. */
struct Schema
{
	int types; /* SchemaType bits; none for the schema false */
	const JsonbValue *default_value;
	Size default_bytes;
	List *choices;  /* of SchemaChoice */
	List *constant; /* of one SchemaChoice */

	Numeric minimum;
	Numeric maximum;
	Numeric exclusive_minimum;
	Numeric exclusive_maximum;

	SchemaRange length;
	text *pattern;

	const Schema *items;
	SchemaRange item_count;
	bool unique_items;

	SchemaProperty *properties; /* in jsonb's order of keys */
	int property_count;
	const Schema *additional;

	List *all_of;
	List *any_of;
	List *one_of;
	const Schema *condition;
	const Schema *then_schema;
	const Schema *else_schema;
};

/* A value being looked at: where it is, and what may be done about it. */
typedef struct SchemaVisit
{
	const struct SchemaVisit *parent;
	const JsonbValue *key; /* NULL in an array */
	int index;
	bool exact;          /* plain validation, which changes nothing */
	char **problem;      /* NULL when nobody will read it */
	Size *default_bytes; /* filled in so far */
} SchemaVisit;

/* These return the value itself, a changed copy, or NULL if it does not fit. */
extern const JsonbValue *schema_fit(const Schema *schema, const JsonbValue *value,
									const SchemaVisit *visit);
extern const JsonbValue *schema_fit_scalar(const Schema *schema, const JsonbValue *value,
										   const SchemaVisit *visit);

/* Records the problem, after the name of the value, and returns NULL. */
extern const JsonbValue *schema_refuse(const SchemaVisit *visit, const char *format, ...)
	pg_attribute_printf(2, 3);

/* Every number counts as SCHEMA_NUMBER. */
extern SchemaType schema_type_of(const JsonbValue *value);

/* A total order in which equal JSON values are equal. Strings sort as jsonb's keys do. */
extern int schema_compare(const JsonbValue *a, const JsonbValue *b);

#endif
