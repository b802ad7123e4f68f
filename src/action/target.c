/*
 * The records that a call is aimed at. They are looked up as wisp_agent, under row security.
 */
#include "base/wisp.h"

#include "action/target.h"
#include "authority/key.h"
#include "base/json.h"

#define MAX_TARGETS 1000

typedef struct Search
{
	Targets *targets;
	const Tool *tool;
	const Reach *reach;
	const char *permission;
	List *kinds;
} Search;

static bool
is_covered(const Search *search, const Record *record)
{
	return record->place.organization != NULL
			   ? reach_allows(search->reach, search->permission, record->place)
			   : reach_allows_somewhere(search->reach, search->permission);
}

/* So that a tool or an executor acts on the very record that was checked. */
static Jsonb *
respell(Jsonb *arguments, const char *name, const List *records, int first)
{
	JsonBuilder json = {0};

	json_begin_object(&json, NULL);
	foreach_member (member, json_root(arguments))
	{
		if (strcmp(member.key, name) != 0)
			json_add(&json, member.key, member.value);
		else if (!json_is_array(member.value))
			json_add_text(&json, name, ((Record *) list_nth(records, first))->id);
		else
		{
			json_begin_array(&json, name);
			for (int i = first; i < list_length(records); i++)
				json_add_text(&json, NULL, ((Record *) list_nth(records, i))->id);
			json_end(&json);
		}
	}
	return json_finish(&json);
}

static const char *
find_argument(const Search *search, const KindedArgument *argument, const Kind *kind)
{
	Targets *targets = search->targets;
	List *ids = json_texts(json_member(json_root(targets->arguments), argument->name));
	int first = list_length(targets->records);
	bool is_respelt = false;
	ListCell *cell;

	if (kind == NULL)
		return psprintf("kind \"%s\" is not registered", argument->kind);
	if (first + list_length(ids) > MAX_TARGETS)
		return psprintf("\"%s\" names more than %d records", argument->name, MAX_TARGETS);
	foreach (cell, ids)
	{
		const char *id = lfirst(cell);
		Record *record;

		if (id == NULL)
			return psprintf("\"%s\" must be an id, or an array of ids", argument->name);
		if ((record = records_find(targets->known, kind->name, id)) == NULL)
			record = record_locate(kind, id);
		if (record == NULL || !is_covered(search, record))
		{
			targets->is_hidden = true;
			return psprintf("the %s that \"%s\" names was not found", kind->name, argument->name);
		}
		is_respelt |= strcmp(id, record->id) != 0;
		targets->records = lappend(targets->records, record);
	}
	if (is_respelt)
		targets->arguments = respell(targets->arguments, argument->name, targets->records, first);
	return NULL;
}

static void
find_all(void *argument)
{
	const Search *search = argument;

	for (int i = 0; i < list_length(search->kinds) && search->targets->refusal == NULL; i++)
		search->targets->refusal =
			find_argument(search, list_nth(search->tool->targets, i), list_nth(search->kinds, i));
}

static bool
are_all_known(const Search *search)
{
	const Targets *targets = search->targets;
	ListCell *cell;

	for (int i = 0; i < list_length(search->kinds); i++)
	{
		const KindedArgument *argument = list_nth(search->tool->targets, i);
		const Kind *kind = list_nth(search->kinds, i);

		foreach (cell, json_texts(json_member(json_root(targets->arguments), argument->name)))
			if (kind == NULL || lfirst(cell) == NULL ||
				records_find(targets->known, kind->name, lfirst(cell)) == NULL)
				return false;
	}
	return true;
}

SandboxResult
targets_find(Targets *targets, const Tool *tool, Authority *authority, const char *permission)
{
	Search search = {targets, tool, authority->reach, permission};
	Sandbox sandbox = {
		.authority = authority, .timeout = tool->timeout, .run = find_all, .argument = &search};
	SandboxResult result;
	ListCell *cell;

	if (tool->targets == NIL)
		return SANDBOX_DONE;
	foreach (cell, tool->targets)
		search.kinds =
			lappend(search.kinds, (Kind *) kind_get(((KindedArgument *) lfirst(cell))->kind));
	if (targets->known != NIL && are_all_known(&search))
	{
		find_all(&search);
		return SANDBOX_DONE;
	}
	sandbox.name = ((KindedArgument *) linitial(tool->targets))->kind;

	result = sandbox_check(&sandbox);
	if (result == SANDBOX_FAILED)
		targets->refusal = psprintf("could not look up the targets: %s", sandbox.error);
	return result;
}

typedef void (*AddId)(JsonBuilder *json, const char *key, JsonbValue *id);

static void
add_as_string(JsonBuilder *json, const char *key, JsonbValue *id)
{
	if (id->type == jbvNumeric)
		json_add_text(json, key, json_text(id));
	else
		json_add(json, key, id);
}

static void
add_as_number(JsonBuilder *json, const char *key, JsonbValue *id)
{
	const char *text = json_text(id);

	json_add(json, key, key_value(text, INT8OID).is_null ? id : json_root(json_parse(text)));
}

static Jsonb *
rewrite_ids(const Tool *tool, Jsonb *arguments, AddId add_id)
{
	JsonBuilder json = {0};

	if (tool->targets == NIL)
		return arguments;
	json_begin_object(&json, NULL);
	foreach_member (member, json_root(arguments))
	{
		if (!kinded_arguments_have(tool->targets, member.key))
			json_add(&json, member.key, member.value);
		else if (!json_is_array(member.value))
			add_id(&json, member.key, member.value);
		else
		{
			json_begin_array(&json, member.key);
			foreach_element (element, member.value)
				add_id(&json, NULL, element.value);
			json_end(&json);
		}
	}
	return json_finish(&json);
}

Jsonb *
targets_as_strings(const Tool *tool, Jsonb *arguments)
{
	return rewrite_ids(tool, arguments, add_as_string);
}

Jsonb *
targets_as_numbers(const Tool *tool, Jsonb *arguments)
{
	return rewrite_ids(tool, arguments, add_as_number);
}

const Reach *
targets_reach(const List *records, const char *permission)
{
	Place *places;
	int count = 0;

	if (records == NIL)
		return reach_empty();
	places = palloc(sizeof(Place) * list_length(records));
	for (int i = 0; i < list_length(records); i++)
		if (((Record *) list_nth(records, i))->place.organization != NULL)
			places[count++] = ((Record *) list_nth(records, i))->place;
	return reach_of_places(permission, places, count);
}
