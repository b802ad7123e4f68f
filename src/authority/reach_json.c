/*
 * Reading a reach from JSON, and writing it back.
 */
#include "base/wisp.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "authority/reach_internal.h"
#include "base/json.h"
#include "base/text.h"

/* A permission, and the places of each entry that names it. */
typedef struct Mention
{
	const char *permission;
	const PlaceSet **sources; /* the first is kept for what wider patterns give */
	int count;
	int capacity;
} Mention;

typedef struct Reader
{
	MemoryContext context; /* outlives the entry being read */
	StringInfoData path;
	Mention *mentions; /* in byte order */
	int count;
} Reader;

/* Makes the path that of a child of the value whose path has this length. */
static void
enter(Reader *reader, int length, const char *key, int index)
{
	reader->path.len = length;
	if (key != NULL)
		appendStringInfo(&reader->path, ".%s", key);
	else
		appendStringInfo(&reader->path, "[%d]", index);
}

static void
require(const Reader *reader, const JsonbValue *value, bool fits, const char *expected)
{
	if (value == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"%s\" is required", reader->path.data), errhint("Give %s.", expected));
	if (!fits)
		report_invalid("\"%s\" must be %s", reader->path.data, expected);
}

static bool
is_all(const JsonbValue *value)
{
	return value != NULL && value->type == jbvString &&
		   strcmp(text_keyword(json_text(value)), "all") == 0;
}

/* Whole organizations, or sites. */
static const PlaceSet *
read_ids(Reader *reader, const JsonbValue *array)
{
	Member *members = palloc(json_count(array) * sizeof(Member));
	int length = reader->path.len;

	foreach_element (element, array)
	{
		const JsonbValue *id = element.value;

		CHECK_FOR_INTERRUPTS();
		enter(reader, length, NULL, element.index);
		require(reader, id, id->type == jbvString || id->type == jbvNumeric,
				"a string or a number");
		members[element.index] =
			(Member){text_host_id(json_text(id), reader->path.data), &places_all};
	}
	return places_collect(members, json_count(array));
}

static const PlaceSet *
read_sites_by_organization(Reader *reader, const JsonbValue *object)
{
	Member *members = palloc(json_count(object) * sizeof(Member));
	const char *key_field = psprintf("%s.<id>", reader->path.data);
	int length = reader->path.len;

	foreach_member (organization, object)
	{
		Member *member = &members[organization.index];

		CHECK_FOR_INTERRUPTS();
		*member = (Member){text_host_id(organization.key, key_field), &places_all};
		if (is_all(organization.value))
			continue;
		enter(reader, length, member->name, 0);
		require(reader, organization.value, json_is_array(organization.value),
				"\"all\" or an array of sites");
		member->within = read_ids(reader, organization.value);
	}
	return places_collect(members, json_count(object));
}

static const PlaceSet *
read_organizations(Reader *reader, const JsonbValue *value)
{
	int length = reader->path.len;
	const PlaceSet *places;

	if (is_all(value))
		return &places_all;
	require(reader, value, json_is_array(value) || json_is_object(value),
			"\"all\", an array of ids or an object");
	places =
		json_is_array(value) ? read_ids(reader, value) : read_sites_by_organization(reader, value);
	reach_check_organizations(places->count, pnstrdup(reader->path.data, length));
	return memcpy(MemoryContextAlloc(reader->context, places->size), places, places->size);
}

static Mention *
find_mention(Reader *reader, const char *permission)
{
	int low = 0;
	int high = reader->count;
	Mention *mention;

	while (low < high)
	{
		int middle = (low + high) / 2;
		int order = strcmp(reader->mentions[middle].permission, permission);

		if (order == 0)
			return &reader->mentions[middle];
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}

	reach_check_permissions(reader->count + 1);
	reader->mentions = repalloc(reader->mentions, (reader->count + 1) * sizeof(Mention));
	mention = &reader->mentions[low];
	memmove(mention + 1, mention, (reader->count++ - low) * sizeof(Mention));
	*mention = (Mention){
		.permission = MemoryContextStrdup(reader->context, permission), .count = 1, .capacity = 2};
	mention->sources =
		MemoryContextAllocZero(reader->context, mention->capacity * sizeof(PlaceSet *));
	return mention;
}

static void
add_source(Mention *mention, const PlaceSet *places)
{
	if (mention->sources[mention->count - 1] == places)
		return;
	if (mention->count == mention->capacity)
	{
		mention->capacity *= 2;
		mention->sources = repalloc(mention->sources, mention->capacity * sizeof(PlaceSet *));
	}
	mention->sources[mention->count++] = places;
}

static void
read_entry(Reader *reader, const JsonbValue *entry)
{
	static const char *const keys[] = {"permissions", "organizations", NULL};
	const JsonbValue *permissions = json_member(entry, "permissions");
	int length = reader->path.len;
	const PlaceSet *places;

	json_check_keys(entry, keys, reader->path.data);
	enter(reader, length, "organizations", 0);
	places = read_organizations(reader, json_member(entry, "organizations"));

	enter(reader, length, "permissions", 0);
	require(reader, permissions, json_is_array(permissions), "an array of permissions");
	length = reader->path.len;
	foreach_element (element, permissions)
	{
		const char *permission;

		CHECK_FOR_INTERRUPTS();
		enter(reader, length, NULL, element.index);
		require(reader, element.value, element.value->type == jbvString, "a string");
		permission = permission_parse(json_text(element.value), reader->path.data);
		add_source(find_mention(reader, permission), places);
	}
}

static void
read_entries(Reader *reader, const JsonbValue *array)
{
	MemoryContext scratch =
		AllocSetContextCreate(reader->context, "wisp reach entry", ALLOCSET_DEFAULT_SIZES);
	int length = reader->path.len;

	foreach_element (entry, array)
	{
		CHECK_FOR_INTERRUPTS();
		enter(reader, length, NULL, entry.index);
		MemoryContextSwitchTo(scratch);
		read_entry(reader, entry.value);
		MemoryContextSwitchTo(reader->context);
		MemoryContextReset(scratch);
	}
}

static Rule *
rules_of_mentions(Mention *mentions, int count)
{
	PlacePool pool = pool_create(places_union, count);
	Rule *rules = palloc(count * sizeof(Rule));

	for (int i = 0; i < count; i++)
	{
		Mention *mention = &mentions[i];

		mention->sources[0] = rules_inherited(rules, i, mention->permission);
		rules[i] =
			(Rule){mention->permission, pool_combine(&pool, mention->sources, mention->count)};
	}
	return rules;
}

const Reach *
reach_from_json(const JsonbValue *json, const char *field)
{
	Reader reader = {.context = AllocSetContextCreate(CurrentMemoryContext, "wisp reach",
													  ALLOCSET_DEFAULT_SIZES)};
	MemoryContext caller = MemoryContextSwitchTo(reader.context);
	const Reach *reach;
	Rule *rules;

	reader.mentions = palloc(sizeof(Mention));
	initStringInfo(&reader.path);
	appendStringInfoString(&reader.path, field);
	require(&reader, json, json_is_object(json) || json_is_array(json),
			"an object or an array of objects");
	if (json_is_object(json))
		read_entry(&reader, json);
	else
		read_entries(&reader, json);
	rules = rules_of_mentions(reader.mentions, reader.count);

	MemoryContextSwitchTo(caller);
	reach = reach_pack(rules, reader.count);
	MemoryContextDelete(reader.context);
	return reach;
}

static void
write_organizations(JsonBuilder *builder, const PlaceSet *places)
{
	if (places_are_all(places))
	{
		json_add_text(builder, "organizations", "all");
		return;
	}
	json_begin_object(builder, "organizations");
	for (int i = 0; i < places->count; i++)
	{
		const PlaceSet *sites = places_within(places, i);

		CHECK_FOR_INTERRUPTS();
		if (places_are_all(sites))
		{
			json_add_text(builder, places_name(places, i), "all");
			continue;
		}
		json_begin_array(builder, places_name(places, i));
		for (int j = 0; j < sites->count; j++)
			json_add_text(builder, NULL, places_name(sites, j));
		json_end(builder);
	}
	json_end(builder);
}

/*
 * The rules without what their wider patterns give. Rules that share a set lose only what all of
 * them inherit: they stay one entry, and the text cannot outgrow the stored form.
 */
static Rule *
rules_to_print(const Reach *reach)
{
	PlacePool pool = pool_create(places_surplus, reach->count);
	Rule *stored = palloc(reach->count * sizeof(Rule));
	Rule *printed = palloc0(reach->count * sizeof(Rule));

	for (int i = 0; i < reach->count; i++)
		stored[i] = reach_rule(reach, i);
	for (int first = 0; first < reach->count; first++)
	{
		const PlaceSet **sources;
		const PlaceSet *surplus;
		int count = 1;

		if (printed[first].permission != NULL)
			continue;
		sources = palloc((reach->count - first + 1) * sizeof(PlaceSet *));
		sources[0] = stored[first].places;
		for (int i = first; i < reach->count; i++)
			if (stored[i].places == sources[0])
				sources[count++] = rules_inherited(stored, i, stored[i].permission);
		surplus = pool_combine(&pool, sources, count);
		for (int i = first; i < reach->count; i++)
			if (stored[i].places == sources[0])
				printed[i] = (Rule){stored[i].permission, surplus};
	}
	return printed;
}

Jsonb *
reach_to_json(const Reach *reach)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "wisp reach", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	Rule *rules = rules_to_print(reach);
	JsonBuilder builder = {0};
	Jsonb *json;

	json_begin_array(&builder, NULL);
	for (int first = 0; first < reach->count; first++)
	{
		const PlaceSet *places = rules[first].places;

		if (places == NULL)
			continue;
		json_begin_object(&builder, NULL);
		json_begin_array(&builder, "permissions");
		for (int i = first; i < reach->count; i++)
		{
			if (rules[i].places != places)
				continue;
			json_add_text(&builder, NULL, rules[i].permission);
			rules[i].places = NULL;
		}
		json_end(&builder);
		write_organizations(&builder, places);
		json_end(&builder);
	}

	MemoryContextSwitchTo(caller);
	json = json_finish(&builder);
	MemoryContextDelete(scratch);
	return json;
}
