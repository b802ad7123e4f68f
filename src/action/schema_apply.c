/*
 * Fitting a value to a schema: objects, arrays, and the keywords that combine schemas.
 *
 * A value that needs no change comes back as the same pointer, so only the containers around a
 * change are rebuilt. The recursion follows the schema, whose depth is limited.
 */
#include "base/wisp.h"

#include "miscadmin.h"

#include "action/schema_internal.h"
#include "base/json.h"
#include "base/text.h"
#include "base/value.h"

/* A long array of empty objects would otherwise multiply a default without end. */
#define MAX_DEFAULT_BYTES (16 * 1024 * 1024)

/* Alternatives are no longer explained once the problem is this long. */
#define MAX_ALTERNATIVES_BYTES 300

/* An object's members, as they will be returned. */
typedef struct Members
{
	JsonbPair *pairs;
	int count;
	bool changed;
	const SchemaProperty *missing;
} Members;

static void
append_path(StringInfo path, const SchemaVisit *visit)
{
	if (visit->parent == NULL)
		return;
	append_path(path, visit->parent);
	if (visit->key == NULL)
		appendStringInfo(path, "[%d]", visit->index);
	else
		appendStringInfo(path, "%s%s", visit->parent->parent != NULL ? "." : "",
						 text_clip(json_text(visit->key), SCHEMA_CLIP_BYTES));
}

const JsonbValue *
schema_refuse(const SchemaVisit *visit, const char *format, ...)
{
	StringInfoData problem;

	if (visit->problem == NULL)
		return NULL;
	initStringInfo(&problem);
	appendStringInfoString(&problem, visit->parent == NULL ? "the value " : "\"");
	append_path(&problem, visit);
	appendStringInfoString(&problem, visit->parent == NULL ? "" : "\" ");
	for (;;)
	{
		va_list arguments;
		int needed;

		va_start(arguments, format);
		needed = appendStringInfoVA(&problem, format, arguments);
		va_end(arguments);
		if (needed == 0)
			break;
		enlargeStringInfo(&problem, needed);
	}
	*visit->problem = problem.data;
	return NULL;
}

static SchemaVisit
visit_child(const SchemaVisit *parent, const JsonbValue *key, int index)
{
	SchemaVisit child = *parent;

	child.parent = parent;
	child.key = key;
	child.index = index;
	return child;
}

static const JsonbValue *
try_fit(const Schema *schema, const JsonbValue *value, const SchemaVisit *visit, bool exact)
{
	SchemaVisit trial = *visit;

	trial.exact = exact;
	trial.problem = NULL;
	return schema_fit(schema, value, &trial);
}

static const JsonbValue *
build_object(const Members *members)
{
	JsonBuilder builder = {0};

	json_begin_object(&builder, NULL);
	for (int i = 0; i < members->count; i++)
		json_add(&builder, json_text(&members->pairs[i].key), &members->pairs[i].value);
	return json_root(json_finish(&builder));
}

static void
note_absent(Members *members, const SchemaProperty *property, const SchemaVisit *visit)
{
	const Schema *schema = property->schema;

	if (!visit->exact && schema != NULL && schema->default_value != NULL)
	{
		members->pairs[members->count++] =
			(JsonbPair){.key = property->key, .value = *schema->default_value};
		members->changed = true;
		*visit->default_bytes += schema->default_bytes + property->key.val.string.len;
	}
	else if (property->required && members->missing == NULL)
		members->missing = property;
}

/* The property is NULL for a key that the schema does not name. */
static bool
fit_member(Members *members, const Schema *schema, const SchemaProperty *property,
		   const JsonbValue *value, const SchemaVisit *visit)
{
	bool declared = property != NULL && property->schema != NULL;
	const Schema *wanted = declared ? property->schema : schema->additional;
	const JsonbValue *result;

	if (!declared && wanted != NULL && wanted->types == 0)
	{
		schema_refuse(visit, "is not a known field");
		return false;
	}

	/* Models write null for an argument that they mean to leave out. */
	if (value->type == jbvNull && wanted != NULL && !visit->exact &&
		(property == NULL || !property->required) && try_fit(wanted, value, visit, true) == NULL)
	{
		members->changed = true;
		if (property != NULL)
			note_absent(members, property, visit);
		return true;
	}

	result = wanted != NULL ? schema_fit(wanted, value, visit) : value;
	if (result == NULL)
		return false;
	members->pairs[members->count++] = (JsonbPair){.key = *visit->key, .value = *result};
	members->changed |= result != value;
	return true;
}

/* The object's keys and the schema's properties are in the same order, so one pass pairs them. */
static bool
fit_members(Members *members, const Schema *schema, const JsonbValue *object,
			const SchemaVisit *visit)
{
	JsonbIterator *iterator = JsonbIteratorInit(object->val.binary.data);
	JsonbValue key;
	JsonbValue value;
	SchemaVisit child = visit_child(visit, &key, 0);
	int next = 0;

	JsonbIteratorNext(&iterator, &key, true);
	while (JsonbIteratorNext(&iterator, &key, true) == WJB_KEY)
	{
		int order = 1;

		CHECK_FOR_INTERRUPTS();
		JsonbIteratorNext(&iterator, &value, true);
		while (next < schema->property_count &&
			   (order = schema_compare(&schema->properties[next].key, &key)) < 0)
			note_absent(members, &schema->properties[next++], visit);
		if (!fit_member(members, schema, order == 0 ? &schema->properties[next++] : NULL, &value,
						&child))
			return false;
	}
	while (next < schema->property_count)
		note_absent(members, &schema->properties[next++], visit);

	/* Reported last, because an unknown field is often the missing one, misspelled. */
	if (members->missing != NULL)
	{
		child.key = &members->missing->key;
		schema_refuse(&child, "is required");
	}
	return members->missing == NULL;
}

static const JsonbValue *
fit_object(const Schema *schema, const JsonbValue *object, const SchemaVisit *visit)
{
	Size capacity = (Size) json_count(object) + schema->property_count;
	Members members = {.pairs = palloc_extended(capacity * sizeof(JsonbPair), MCXT_ALLOC_HUGE)};

	if (!fit_members(&members, schema, object, visit))
		object = NULL;
	else if (members.changed && *visit->default_bytes > MAX_DEFAULT_BYTES)
		object = schema_refuse(visit, "is too large with its defaults filled in");
	else if (members.changed)
		object = build_object(&members);
	pfree(members.pairs);
	return object;
}

static int
compare_items(const void *a, const void *b, void *unused)
{
	return schema_compare(a, b);
}

/* Sorts the items. */
static bool
has_repeats(JsonbValue *items, int count)
{
	qsort_interruptible(items, count, sizeof(JsonbValue), compare_items, NULL);
	for (int i = 1; i < count; i++)
		if (schema_compare(&items[i - 1], &items[i]) == 0)
			return true;
	return false;
}

static const JsonbValue *
build_array(JsonbValue *items, int count)
{
	JsonBuilder builder = {0};

	json_begin_array(&builder, NULL);
	for (int i = 0; i < count; i++)
		json_add(&builder, NULL, &items[i]);
	return json_root(json_finish(&builder));
}

static const JsonbValue *
fit_array(const Schema *schema, const JsonbValue *array, const SchemaVisit *visit)
{
	SchemaRange range = schema->item_count;
	int count = json_count(array);
	bool changed = false;
	JsonbValue *items;

	if (count < range.min)
		return schema_refuse(visit, "must have at least %d item%s", range.min,
							 range.min == 1 ? "" : "s");
	if (count > range.max)
		return schema_refuse(visit, "must have at most %d item%s", range.max,
							 range.max == 1 ? "" : "s");
	if (schema->items == NULL && !schema->unique_items)
		return array;

	items = palloc(count * sizeof(JsonbValue));
	foreach_element (element, array)
	{
		SchemaVisit child = visit_child(visit, NULL, element.index);
		const JsonbValue *item = element.value;

		CHECK_FOR_INTERRUPTS();
		if (schema->items != NULL && (item = schema_fit(schema->items, item, &child)) == NULL)
			return NULL;
		items[element.index] = *item;
		changed |= item != element.value;
	}
	if (changed)
		array = build_array(items, count);
	if (schema->unique_items && has_repeats(items, count))
		array = schema_refuse(visit, "must not have the same item twice");
	pfree(items);
	return array;
}

/* Says what each alternative would have needed. */
static const JsonbValue *
refuse_alternatives(const List *schemas, const JsonbValue *value, const SchemaVisit *visit)
{
	SchemaVisit trial = *visit;
	StringInfoData problems;
	char *problem = NULL;

	if (visit->problem == NULL)
		return NULL;
	trial.problem = &problem;
	initStringInfo(&problems);
	for (int i = 0; i < list_length(schemas) && problems.len < MAX_ALTERNATIVES_BYTES; i++)
		if (schema_fit(list_nth(schemas, i), value, &trial) == NULL &&
			strstr(problems.data, problem) == NULL)
			appendStringInfo(&problems, "%s%s", problems.len > 0 ? ", or " : "", problem);
	*visit->problem = problems.data;
	return NULL;
}

/* An alternative that the value fits as it is wins over one that would convert it. */
static const JsonbValue *
fit_alternatives(const List *schemas, bool only_one, const JsonbValue *value,
				 const SchemaVisit *visit)
{
	for (int pass = 0; pass < (visit->exact ? 1 : 2); pass++)
	{
		bool exact = pass == 0;
		const Schema *chosen = NULL;
		const JsonbValue *result = NULL;

		for (int i = 0; i < list_length(schemas) && (only_one || chosen == NULL); i++)
		{
			const JsonbValue *fitted = try_fit(list_nth(schemas, i), value, visit, exact);

			if (fitted == NULL)
				continue;
			if (chosen != NULL)
				return schema_refuse(visit, "must match only one of the allowed forms");
			chosen = list_nth(schemas, i);
			result = fitted;
		}

		/* An exact fit still gets its defaults. */
		if (chosen != NULL)
			return exact == visit->exact ? result : schema_fit(chosen, value, visit);
	}
	return refuse_alternatives(schemas, value, visit);
}

static const JsonbValue *
fit_combinations(const Schema *schema, const JsonbValue *value, const SchemaVisit *visit)
{
	for (int i = 0; value != NULL && i < list_length(schema->all_of); i++)
		value = schema_fit(list_nth(schema->all_of, i), value, visit);
	if (value != NULL && schema->any_of != NIL)
		value = fit_alternatives(schema->any_of, false, value, visit);
	if (value != NULL && schema->one_of != NIL)
		value = fit_alternatives(schema->one_of, true, value, visit);
	if (value != NULL && schema->condition != NULL)
	{
		bool holds = try_fit(schema->condition, value, visit, true) != NULL;
		const Schema *branch = holds ? schema->then_schema : schema->else_schema;

		if (branch != NULL)
			value = schema_fit(branch, value, visit);
	}
	return value;
}

const JsonbValue *
schema_fit(const Schema *schema, const JsonbValue *value, const SchemaVisit *visit)
{
	const JsonbValue *own = schema_fit_scalar(schema, value, visit);
	const JsonbValue *result;
	SchemaVisit again;

	if (own != NULL && own->type == jbvBinary)
		own = json_is_object(own) ? fit_object(schema, own, visit) : fit_array(schema, own, visit);
	result = fit_combinations(schema, own, visit);
	if (result == NULL || result == value)
		return result;
	if (result == own && schema->choices == NIL && schema->constant == NIL)
		return result;

	/* A change made for one keyword may break another that had already passed. */
	again = *visit;
	again.exact = true;
	return schema_fit(schema, result, &again);
}

Jsonb *
schema_apply(const Schema *schema, Jsonb *value, char **problem)
{
	Size default_bytes = 0;
	SchemaVisit visit = {.problem = problem, .default_bytes = &default_bytes};
	const JsonbValue *root = json_root(value);
	const JsonbValue *result = schema_fit(schema, root, &visit);

	if (result == NULL)
		return NULL;
	return result == root ? value : JsonbValueToJsonb(unconstify(JsonbValue *, result));
}

const char *
schema_check_keys(const Schema *schema, const List *keys)
{
	bool is_closed = schema->additional != NULL && schema->additional->types == 0;
	List *known = NIL;
	ListCell *cell;

	for (int i = 0; i < schema->property_count; i++)
		known = lappend(known, json_text(&schema->properties[i].key));
	foreach (cell, keys)
		if (is_closed && !list_member_text(known, lfirst(cell)))
			return psprintf("\"%s\" is not a known field",
							text_clip(lfirst(cell), SCHEMA_CLIP_BYTES));
	for (int i = 0; i < schema->property_count; i++)
	{
		const SchemaProperty *property = &schema->properties[i];

		if (property->required && !list_member_text(keys, list_nth(known, i)) &&
			(property->schema == NULL || property->schema->default_value == NULL))
			return psprintf("\"%s\" is required", (char *) list_nth(known, i));
	}
	return NULL;
}
