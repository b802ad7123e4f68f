/*
 * Checking a JSON Schema, and turning it into a form that is quick to apply.
 */
#include "base/wisp.h"

#include "catalog/pg_collation.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "regex/regex.h"
#include "utils/builtins.h"

#include "action/schema_internal.h"
#include "base/json.h"
#include "base/text.h"

const char *const schema_type_names[] = {"string", "integer", "number", "boolean",
										 "object", "array",   "null",   NULL};

static const char *const annotations[] = {"description", "title",    "examples",   "format",
										  "$schema",     "$comment", "deprecated", NULL};

static const Schema nothing_fits = {.types = 0};

static Schema *compile(const JsonbValue *json, const char *field, int depth);

static void
require(bool fits, const char *field, const char *expected)
{
	if (!fits)
		report_invalid("\"%s\" must be %s", field, expected);
}

static char *
member_field(const char *field, const char *key)
{
	return psprintf("%s.%s", field, text_clip(key, SCHEMA_CLIP_BYTES));
}

static int
read_type(const JsonbValue *value, const char *field)
{
	require(value->type == jbvString, field, "the name of a type");
	return 1 << text_choice(json_text(value), schema_type_names, field);
}

static int
read_types(const JsonbValue *value, const char *field)
{
	int types = 0;

	if (!json_is_array(value))
		return read_type(value, field);
	require(json_count(value) > 0, field, "an array that is not empty");
	foreach_element (element, value)
		types |= read_type(element.value, psprintf("%s[%d]", field, element.index));
	return types;
}

static Numeric
read_number(const JsonbValue *value, const char *field)
{
	require(value->type == jbvNumeric, field, "a number");
	return value->val.numeric;
}

static int32
read_count(const JsonbValue *value, const char *field)
{
	int32 count = 0;

	require(json_integer(value, &count) && count >= 0, field, "an integer from 0 to 2147483647");
	return count;
}

static bool
read_flag(const JsonbValue *value, const char *field)
{
	require(value->type == jbvBool, field, "true or false");
	return value->val.boolean;
}

static SchemaChoice *
read_choice(const JsonbValue *value)
{
	SchemaChoice *choice = palloc(sizeof(SchemaChoice));

	choice->value = value;
	choice->keyword = value->type == jbvString ? text_keyword(json_text(value)) : NULL;
	return choice;
}

static List *
read_choices(const JsonbValue *value, const char *field)
{
	List *choices = NIL;

	require(json_is_array(value) && json_count(value) > 0, field, "an array that is not empty");
	foreach_element (element, value)
		choices = lappend(choices, read_choice(element.value));
	return choices;
}

/* Compiled here only to be checked: matching goes through PostgreSQL's cache of patterns. */
static text *
read_pattern(const JsonbValue *value, const char *field)
{
	pg_wchar *wide;
	int length;
	regex_t regex;
	int status;
	char reason[100];

	require(value->type == jbvString, field, "a string");
	wide = palloc((value->val.string.len + 1) * sizeof(pg_wchar));
	length = pg_mb2wchar_with_len(value->val.string.val, wide, value->val.string.len);
	status = pg_regcomp(&regex, wide, length, REG_ADVANCED | REG_NOSUB, C_COLLATION_OID);
	if (status != REG_OKAY)
	{
		CHECK_FOR_INTERRUPTS();
		pg_regerror(status, &regex, reason, sizeof(reason));
		report_invalid("\"%s\" is not a valid regular expression: %s", field, reason);
	}
	pg_regfree(&regex);
	return cstring_to_text_with_len(value->val.string.val, value->val.string.len);
}

static List *
read_schemas(const JsonbValue *value, const char *field, int depth)
{
	List *schemas = NIL;

	require(json_is_array(value) && json_count(value) > 0, field, "an array that is not empty");
	foreach_element (element, value)
		schemas = lappend(schemas,
						  compile(element.value, psprintf("%s[%d]", field, element.index), depth));
	return schemas;
}

static bool
is_annotation(const char *keyword)
{
	for (int i = 0; annotations[i] != NULL; i++)
		if (strcmp(keyword, annotations[i]) == 0)
			return true;
	return false;
}

/* False for a keyword that is not about the value alone. */
static bool
read_constraint(Schema *schema, const char *keyword, const JsonbValue *value, const char *field)
{
	if (strcmp(keyword, "type") == 0)
		schema->types = read_types(value, field);
	else if (strcmp(keyword, "enum") == 0)
		schema->choices = read_choices(value, field);
	else if (strcmp(keyword, "const") == 0)
		schema->constant = list_make1(read_choice(value));
	else if (strcmp(keyword, "minimum") == 0)
		schema->minimum = read_number(value, field);
	else if (strcmp(keyword, "maximum") == 0)
		schema->maximum = read_number(value, field);
	else if (strcmp(keyword, "exclusiveMinimum") == 0)
		schema->exclusive_minimum = read_number(value, field);
	else if (strcmp(keyword, "exclusiveMaximum") == 0)
		schema->exclusive_maximum = read_number(value, field);
	else if (strcmp(keyword, "minLength") == 0)
		schema->length.min = read_count(value, field);
	else if (strcmp(keyword, "maxLength") == 0)
		schema->length.max = read_count(value, field);
	else if (strcmp(keyword, "pattern") == 0)
		schema->pattern = read_pattern(value, field);
	else if (strcmp(keyword, "minItems") == 0)
		schema->item_count.min = read_count(value, field);
	else if (strcmp(keyword, "maxItems") == 0)
		schema->item_count.max = read_count(value, field);
	else if (strcmp(keyword, "uniqueItems") == 0)
		schema->unique_items = read_flag(value, field);
	else
		return false;
	return true;
}

static void
read_properties(Schema *schema, const JsonbValue *value, const char *field, int depth)
{
	require(json_is_object(value), field, "an object");
	schema->property_count = json_count(value);
	schema->properties = palloc(schema->property_count * sizeof(SchemaProperty));
	foreach_member (member, value)
		schema->properties[member.index] = (SchemaProperty){
			.key = {.type = jbvString,
					.val.string = {.len = (int) strlen(member.key), .val = member.key}},
			.schema = compile(member.value, member_field(field, member.key), depth)};
}

/* False for a keyword that holds no schemas. */
static bool
read_nested(Schema *schema, const char *keyword, const JsonbValue *value, const char *field,
			int depth)
{
	if (strcmp(keyword, "properties") == 0)
		read_properties(schema, value, field, depth);
	else if (strcmp(keyword, "additionalProperties") == 0)
		schema->additional = compile(value, field, depth);
	else if (strcmp(keyword, "items") == 0)
		schema->items = compile(value, field, depth);
	else if (strcmp(keyword, "allOf") == 0)
		schema->all_of = read_schemas(value, field, depth);
	else if (strcmp(keyword, "anyOf") == 0)
		schema->any_of = read_schemas(value, field, depth);
	else if (strcmp(keyword, "oneOf") == 0)
		schema->one_of = read_schemas(value, field, depth);
	else if (strcmp(keyword, "if") == 0)
		schema->condition = compile(value, field, depth);
	else if (strcmp(keyword, "then") == 0)
		schema->then_schema = compile(value, field, depth);
	else if (strcmp(keyword, "else") == 0)
		schema->else_schema = compile(value, field, depth);
	else
		return false;
	return true;
}

static int
compare_properties(const void *a, const void *b)
{
	return schema_compare(&((const SchemaProperty *) a)->key, &((const SchemaProperty *) b)->key);
}

static void
read_required(Schema *schema, const JsonbValue *value, const char *field)
{
	SchemaProperty *all;
	int count = schema->property_count;
	int kept = 0;

	require(json_is_array(value), field, "an array of names");
	all = palloc((count + json_count(value)) * sizeof(SchemaProperty));
	for (int i = 0; i < count; i++)
		all[i] = schema->properties[i];
	foreach_element (element, value)
	{
		require(element.value->type == jbvString, field, "an array of names");
		all[count++] = (SchemaProperty){.key = *element.value, .required = true};
	}

	qsort(all, count, sizeof(SchemaProperty), compare_properties);
	for (int i = 0; i < count; i++)
	{
		if (kept == 0 || compare_properties(&all[kept - 1], &all[i]) != 0)
			all[kept++] = all[i];
		else if (all[i].required)
			all[kept - 1].required = true;
		else
			all[kept - 1].schema = all[i].schema;
	}
	schema->properties = all;
	schema->property_count = kept;

	for (int i = 0; i < kept; i++)
		if (all[i].schema == NULL && schema->additional != NULL && schema->additional->types == 0)
			report_invalid("\"%s\" names \"%s\", which is not one of the properties", field,
						   text_clip(json_text(&all[i].key), SCHEMA_CLIP_BYTES));
}

/* Generators write "default": null to mean optional, so a null that does not fit is no default. */
static void
read_default(Schema *schema, const JsonbValue *value, const char *field)
{
	char *problem = NULL;
	Size default_bytes = 0;
	SchemaVisit visit = {.problem = &problem, .default_bytes = &default_bytes};

	schema->default_value = schema_fit(schema, value, &visit);
	if (schema->default_value != NULL)
		schema->default_bytes =
			VARSIZE(JsonbValueToJsonb(unconstify(JsonbValue *, schema->default_value)));
	else if (!json_is_null(value))
		report_invalid("\"%s\" does not fit its schema: %s", field, problem);
}

/* Where no type is named, the choices tell what to convert a value to. */
static void
infer_types(Schema *schema)
{
	List *choices = schema->constant != NIL ? schema->constant : schema->choices;
	ListCell *cell;

	if (schema->types != SCHEMA_ANY || choices == NIL)
		return;
	schema->types = 0;
	foreach (cell, choices)
		schema->types |= schema_type_of(((SchemaChoice *) lfirst(cell))->value);
}

static Schema *
compile(const JsonbValue *json, const char *field, int depth)
{
	Schema *schema = palloc(sizeof(Schema));
	const JsonbValue *required = NULL;
	const JsonbValue *default_value = NULL;

	CHECK_FOR_INTERRUPTS();
	if (depth >= MAX_JSON_DEPTH)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("\"%s\" is nested more than %d deep", field, MAX_JSON_DEPTH));
	*schema =
		(Schema){.types = SCHEMA_ANY, .length.max = PG_INT32_MAX, .item_count.max = PG_INT32_MAX};
	if (json != NULL && json->type == jbvBool)
	{
		schema->types = json->val.boolean ? SCHEMA_ANY : 0;
		return schema;
	}
	require(json_is_object(json), field, "an object, true or false");

	foreach_member (member, json)
	{
		const char *path = member_field(field, member.key);

		if (strcmp(member.key, "required") == 0)
			required = member.value;
		else if (strcmp(member.key, "default") == 0)
			default_value = member.value;
		else if (!read_constraint(schema, member.key, member.value, path) &&
				 !read_nested(schema, member.key, member.value, path, depth + 1) &&
				 !is_annotation(member.key))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("\"%s\" is not a supported keyword", path),
					errdetail("A keyword that would not be enforced is refused."));
	}

	/* A misspelled argument must not pass for one that was left out. */
	if (depth == 0 && schema->properties != NULL && schema->additional == NULL)
		schema->additional = &nothing_fits;
	require(schema->condition != NULL ||
				(schema->then_schema == NULL && schema->else_schema == NULL),
			member_field(field, "if"), "given with \"then\" or \"else\"");
	infer_types(schema);
	if (required != NULL)
		read_required(schema, required, member_field(field, "required"));
	if (default_value != NULL)
		read_default(schema, default_value, member_field(field, "default"));
	return schema;
}

Schema *
schema_compile(const JsonbValue *json, const char *field)
{
	return compile(json, field, 0);
}

bool
schema_allows_object(const Schema *schema)
{
	return (schema->types & SCHEMA_OBJECT) != 0;
}
