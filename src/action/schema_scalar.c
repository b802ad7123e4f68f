/*
 * The keywords of a schema that look at one value without going inside it, and the conversions
 * between strings, numbers and booleans.
 */
#include "base/wisp.h"

#include "catalog/pg_collation.h"
#include "mb/pg_wchar.h"
#include "regex/regex.h"
#include "utils/builtins.h"

#include "action/schema_internal.h"
#include "base/json.h"
#include "base/text.h"

/* These keep a conversion from overflowing numeric, or making a huge text of a short number. */
#define MAX_NUMBER_BYTES 256
#define MAX_EXPONENT_DIGITS 3

#define MAX_LISTED_CHOICES 20
#define DIGITS "0123456789"

SchemaType
schema_type_of(const JsonbValue *value)
{
	switch (value->type)
	{
		case jbvString:
			return SCHEMA_STRING;
		case jbvNumeric:
			return SCHEMA_NUMBER;
		case jbvBool:
			return SCHEMA_BOOLEAN;
		case jbvNull:
			return SCHEMA_NULL;
		default:
			return json_is_object(value) ? SCHEMA_OBJECT : SCHEMA_ARRAY;
	}
}

static int
compare_numbers(Numeric a, Numeric b)
{
	return DatumGetInt32(DirectFunctionCall2(numeric_cmp, NumericGetDatum(a), NumericGetDatum(b)));
}

int
schema_compare(const JsonbValue *a, const JsonbValue *b)
{
	if (a->type != b->type)
		return (int) a->type - (int) b->type;
	switch (a->type)
	{
		case jbvString:
			if (a->val.string.len != b->val.string.len)
				return a->val.string.len - b->val.string.len;
			return memcmp(a->val.string.val, b->val.string.val, a->val.string.len);
		case jbvNumeric:
			return compare_numbers(a->val.numeric, b->val.numeric);
		case jbvBool:
			return (int) a->val.boolean - (int) b->val.boolean;
		case jbvNull:
			return 0;
		default:
			return compareJsonbContainers(a->val.binary.data, b->val.binary.data);
	}
}

static const JsonbValue *
copy_value(JsonbValue value)
{
	return memcpy(palloc(sizeof(JsonbValue)), &value, sizeof(JsonbValue));
}

static char *
number_text(Numeric number)
{
	return DatumGetCString(DirectFunctionCall1(numeric_out, NumericGetDatum(number)));
}

/* Stricter than numeric's own input, which raises errors, and reads "NaN" and "0x1F". */
static bool
is_number_text(const char *text)
{
	const char *at = text + (text[0] == '-' || text[0] == '+');
	size_t digits = strspn(at, DIGITS);

	at += digits;
	if (*at == '.')
	{
		size_t fraction = strspn(at + 1, DIGITS);

		digits += fraction;
		at += fraction + 1;
	}
	if (*at == 'e')
	{
		size_t exponent;

		at += 1 + (at[1] == '-' || at[1] == '+');
		exponent = strspn(at, DIGITS);
		if (exponent == 0 || exponent > MAX_EXPONENT_DIGITS)
			return false;
		at += exponent;
	}
	return digits > 0 && *at == '\0' && at - text <= MAX_NUMBER_BYTES;
}

/* 5.0 is an integer, and becomes 5 so that SQL's integer types can read it. */
static const JsonbValue *
as_integer(const JsonbValue *value, bool exact)
{
	Datum number = NumericGetDatum(value->val.numeric);
	Numeric whole;

	if (DatumGetInt32(DirectFunctionCall1(numeric_scale, number)) == 0)
		return value;
	whole = DatumGetNumeric(DirectFunctionCall2(numeric_trunc, number, Int32GetDatum(0)));
	if (compare_numbers(whole, value->val.numeric) != 0)
		return NULL;
	return exact ? value : copy_value((JsonbValue){.type = jbvNumeric, .val.numeric = whole});
}

static const JsonbValue *
convert_string(const JsonbValue *value, int types)
{
	char *word = text_keyword(json_text(value));
	Datum number;

	if ((types & SCHEMA_BOOLEAN) && (strcmp(word, "true") == 0 || strcmp(word, "false") == 0))
		return copy_value((JsonbValue){.type = jbvBool, .val.boolean = word[0] == 't'});
	if (!(types & (SCHEMA_NUMBER | SCHEMA_INTEGER)) || !is_number_text(word))
		return NULL;
	number = DirectFunctionCall3(numeric_in, CStringGetDatum(word), ObjectIdGetDatum(InvalidOid),
								 Int32GetDatum(-1));
	value = copy_value((JsonbValue){.type = jbvNumeric, .val.numeric = DatumGetNumeric(number)});
	return (types & SCHEMA_NUMBER) ? value : as_integer(value, false);
}

static const JsonbValue *
number_as_string(const JsonbValue *value)
{
	char *text = number_text(value->val.numeric);
	int length = (int) strlen(text);

	if (length <= MAX_NUMBER_BYTES)
		return copy_value(
			(JsonbValue){.type = jbvString, .val.string = {.len = length, .val = text}});
	pfree(text);
	return NULL;
}

/* The value in one of these types, or NULL. */
static const JsonbValue *
convert(const JsonbValue *value, int types, bool exact)
{
	SchemaType type = schema_type_of(value);

	if (types & type)
		return value;
	if (type == SCHEMA_NUMBER && (types & SCHEMA_INTEGER))
	{
		const JsonbValue *integer = as_integer(value, exact);

		if (integer != NULL)
			return integer;
	}
	if (exact)
		return NULL;
	if (type == SCHEMA_NUMBER && (types & SCHEMA_STRING))
		return number_as_string(value);
	return type == SCHEMA_STRING ? convert_string(value, types) : NULL;
}

static const JsonbValue *
refuse_type(int types, const SchemaVisit *visit)
{
	static const char *const phrases[] = {"a string",  "an integer", "a number", "a boolean",
										  "an object", "an array",   "null"};
	StringInfoData list;

	if (visit->problem == NULL || types == 0)
		return schema_refuse(visit, "is not allowed");
	initStringInfo(&list);
	for (size_t i = 0; i < lengthof(phrases); i++)
		if (types & (1 << i))
			appendStringInfo(&list, "%s%s", list.len > 0 ? " or " : "", phrases[i]);
	return schema_refuse(visit, "must be %s", list.data);
}

static const JsonbValue *
refuse_choice(const List *choices, const SchemaVisit *visit)
{
	StringInfoData list;

	if (visit->problem == NULL)
		return NULL;
	initStringInfo(&list);
	for (int i = 0; i < Min(list_length(choices), MAX_LISTED_CHOICES); i++)
	{
		const SchemaChoice *choice = list_nth(choices, i);
		char *text = json_print(JsonbValueToJsonb(unconstify(JsonbValue *, choice->value)));

		appendStringInfo(&list, "%s%s", i > 0 ? ", " : "", text_clip(text, SCHEMA_CLIP_BYTES));
	}
	if (list_length(choices) > MAX_LISTED_CHOICES)
		appendStringInfo(&list, " and %d more", list_length(choices) - MAX_LISTED_CHOICES);
	return schema_refuse(visit, "must be %s%s", list_length(choices) > 1 ? "one of " : "",
						 list.data);
}

static const JsonbValue *
fit_choices(const List *choices, const JsonbValue *value, const SchemaVisit *visit)
{
	const JsonbValue *match = NULL;
	const char *keyword;
	const ListCell *cell;

	foreach (cell, choices)
		if (schema_compare(((const SchemaChoice *) lfirst(cell))->value, value) == 0)
			return value;
	if (visit->exact || value->type != jbvString)
		return refuse_choice(choices, visit);

	keyword = text_keyword(json_text(value));
	foreach (cell, choices)
	{
		const SchemaChoice *choice = lfirst(cell);

		if (!text_same(choice->keyword, keyword))
			continue;
		if (match != NULL && schema_compare(match, choice->value) != 0)
			return refuse_choice(choices, visit);
		match = choice->value;
	}
	return match != NULL ? match : refuse_choice(choices, visit);
}

static const JsonbValue *
refuse_bound(const char *relation, Numeric bound, const SchemaVisit *visit)
{
	if (visit->problem == NULL)
		return NULL;
	return schema_refuse(visit, "must be %s %s", relation,
						 text_clip(number_text(bound), SCHEMA_CLIP_BYTES));
}

static const JsonbValue *
fit_number(const Schema *schema, const JsonbValue *value, const SchemaVisit *visit)
{
	Numeric number = value->val.numeric;

	if (schema->minimum != NULL && compare_numbers(number, schema->minimum) < 0)
		return refuse_bound("at least", schema->minimum, visit);
	if (schema->maximum != NULL && compare_numbers(number, schema->maximum) > 0)
		return refuse_bound("at most", schema->maximum, visit);
	if (schema->exclusive_minimum != NULL &&
		compare_numbers(number, schema->exclusive_minimum) <= 0)
		return refuse_bound("greater than", schema->exclusive_minimum, visit);
	if (schema->exclusive_maximum != NULL &&
		compare_numbers(number, schema->exclusive_maximum) >= 0)
		return refuse_bound("less than", schema->exclusive_maximum, visit);
	return value;
}

static const JsonbValue *
fit_string(const Schema *schema, const JsonbValue *value, const SchemaVisit *visit)
{
	SchemaRange range = schema->length;
	char *bytes = value->val.string.val;
	int size = value->val.string.len;

	/* Counting characters is needed only when the number of bytes leaves a doubt. */
	if (size > range.max || size / MAX_MULTIBYTE_CHAR_LEN < range.min)
	{
		int length = pg_mbstrlen_with_len(bytes, size);

		if (length < range.min)
			return schema_refuse(visit, "must have at least %d character%s", range.min,
								 range.min == 1 ? "" : "s");
		if (length > range.max)
			return schema_refuse(visit, "must have at most %d character%s", range.max,
								 range.max == 1 ? "" : "s");
	}

	/* The C collation keeps \d and \w to ASCII, as JSON Schema has them. */
	if (schema->pattern == NULL || RE_compile_and_execute(schema->pattern, bytes, size,
														  REG_ADVANCED, C_COLLATION_OID, 0, NULL))
		return value;
	return schema_refuse(visit, "must match the pattern \"%s\"",
						 text_clip(text_to_cstring(schema->pattern), MAX_ID_BYTES));
}

const JsonbValue *
schema_fit_scalar(const Schema *schema, const JsonbValue *value, const SchemaVisit *visit)
{
	const List *choices = schema->constant != NIL ? schema->constant : schema->choices;

	value = convert(value, schema->types, visit->exact);
	if (value == NULL)
		return choices != NIL ? refuse_choice(choices, visit) : refuse_type(schema->types, visit);
	if (schema->constant != NIL && (value = fit_choices(schema->constant, value, visit)) == NULL)
		return NULL;
	if (schema->choices != NIL && (value = fit_choices(schema->choices, value, visit)) == NULL)
		return NULL;
	if (value->type == jbvNumeric)
		return fit_number(schema, value, visit);
	return value->type == jbvString ? fit_string(schema, value, visit) : value;
}
