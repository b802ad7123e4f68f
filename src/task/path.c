/*
 * The jsonpath expressions of a recipe, and the templates that contain them.
 */
#include "base/wisp.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "base/json.h"
#include "base/value.h"
#include "task/path.h"

#define LARGE_JOIN_BYTES (16 * 1024)

struct Path
{
	Datum compiled;
	bool uses_inputs;
	Bitmapset *steps;
	bool is_plural; /* it has [*] outside a filter, so it gives an array however few it finds */
};

struct Template
{
	const char *key; /* in its parent */
	bool is_early;

	/* One of these: */
	Jsonb *constant;
	Path *path;
	List *children;
	bool is_array;
};

static Datum
parse(const char *text, const char *field)
{
	MemoryContext caller = CurrentMemoryContext;
	Datum compiled;

	PG_TRY();
	{
		compiled = DirectFunctionCall1(jsonpath_in, CStringGetDatum(text));
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(caller);
		error = CopyErrorData();
		FlushErrorState();
		report_invalid("\"%s\" is not a jsonpath: %s", field, error->message);
	}
	PG_END_TRY();
	return compiled;
}

/* If the text starts with ."name", moves past that and returns the name. */
static const char *
take_key(const char **text)
{
	const char *start = *text + 2;
	const char *end = start;

	if (strncmp(*text, ".\"", 2) != 0)
		return NULL;
	while (*end != '"')
		end += *end == '\\' ? 2 : 1;
	*text = end + 1;
	return json_text(json_root(json_parse(pnstrdup(start - 1, end - start + 2))));
}

static void
note_step(Path *path, const char *name, const Scope *scope, const char *field)
{
	for (int i = 0; i < list_length(scope->steps); i++)
	{
		if (name != NULL && strcmp(name, list_nth(scope->steps, i)) != 0)
			continue;
		if (name != NULL && i >= scope->visible_steps)
			report_invalid("\"%s\" names step \"%s\", which has not run by then", field, name);
		if (name != NULL && !bms_is_member(i, scope->with_results))
			report_invalid("\"%s\" names step \"%s\", which calls no tool and has no result", field,
						   name);
		path->steps = bms_add_member(path->steps, i);
		if (name != NULL)
			return;
	}
	if (name != NULL)
		report_invalid("\"%s\" names step \"%s\", which the recipe does not have", field, name);
}

/* The text follows a $. A name that could never match is refused now, not silently false later. */
static const char *
note_reference(Path *path, const char *text, const Scope *scope, const char *field)
{
	const char *part = take_key(&text);
	const char *name = part != NULL ? take_key(&text) : NULL;

	if (part == NULL && *text == '"')
		report_invalid("\"%s\" cannot use a variable", field);
	if (part != NULL && strcmp(part, "inputs") != 0 && strcmp(part, "steps") != 0)
		report_invalid("\"%s\" must start from $.inputs or $.steps", field);

	if (part == NULL || strcmp(part, "steps") == 0)
		note_step(path, name, scope, field);
	else if (name != NULL && !list_member_text(scope->inputs, name))
		report_invalid("\"%s\" names input \"%s\", which the recipe does not have", field, name);
	path->uses_inputs |= part == NULL || strcmp(part, "inputs") == 0;
	return text;
}

Path *
path_compile(const JsonbValue *json, const Scope *scope, const char *field)
{
	Path *path = palloc0(sizeof(Path));
	bool is_in_string = false;
	int depth = 0;
	int roots = 0;
	int items = 0;
	const char *at;

	if (json == NULL || json->type != jbvString)
		report_invalid("\"%s\" must be a jsonpath, as a string", field);
	path->compiled = parse(json_text(json), field);

	/* PostgreSQL prints every path in one way, with each key quoted. */
	for (at = DatumGetCString(DirectFunctionCall1(jsonpath_out, path->compiled)); *at != '\0';)
	{
		char character = *at++;

		if (character == '\\')
			at++;
		else if (character == '"')
			is_in_string = !is_in_string;
		else if (is_in_string)
			continue;
		else if (character == '$')
		{
			at = note_reference(path, at, scope, field);
			roots++;
		}
		else if (character == '@')
			items++;
		else if (character == '(' || character == ')')
			depth += character == '(' ? 1 : -1;
		else if (character == '[' && depth == 0)
			path->is_plural |= *at == '*';
	}
	if (roots > 1 || items > 1)
	{
		scope->joins->has_inputs |= path->uses_inputs;
		scope->joins->steps = bms_add_members(scope->joins->steps, path->steps);
	}
	return path;
}

bool
joins_are_large(const Joins *joins, const Facts *facts)
{
	Size bytes = joins->has_inputs ? VARSIZE(facts->inputs) : 0;

	for (int i = -1; (i = bms_next_member(joins->steps, i)) >= 0;)
	{
		Jsonb *result = facts->result(facts->source, i);

		bytes += result != NULL ? VARSIZE(result) : 0;
	}
	return bytes > LARGE_JOIN_BYTES;
}

static Jsonb *
document_for(const Path *path, const Facts *facts)
{
	JsonBuilder json = {0};

	json_begin_object(&json, NULL);
	if (path->uses_inputs)
		json_add(&json, "inputs", json_root(facts->inputs));
	json_begin_object(&json, "steps");
	for (int i = -1; (i = bms_next_member(path->steps, i)) >= 0;)
	{
		/* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): only a path with no steps lacks it */
		Jsonb *result = facts->result(facts->source, i);

		if (result != NULL)
			json_add(&json, list_nth(facts->steps, i), json_root(result));
	}
	return json_finish(&json);
}

/* Runs one of PostgreSQL's jsonb_path_*_tz functions, silently. 0 stands for NULL. */
static Datum
evaluate(PGFunction function, const Path *path, const Facts *facts)
{
	Datum document = JsonbPGetDatum(document_for(path, facts));
	Datum arguments[] = {document, path->compiled, document, BoolGetDatum(true)};
	Datum result;

	LOCAL_FCINFO(call, lengthof(arguments));

	InitFunctionCallInfoData(*call, NULL, lengthof(arguments), InvalidOid, NULL, NULL);
	for (size_t i = 0; i < lengthof(arguments); i++)
		call->args[i] = (NullableDatum){arguments[i], false};
	result = function(call);
	return call->isnull ? (Datum) 0 : result;
}

bool
path_holds(const Path *path, const Facts *facts)
{
	return DatumGetBool(evaluate(jsonb_path_match_tz, path, facts));
}

static JsonbValue *
path_find(const Path *path, const Facts *facts)
{
	Jsonb *items = DatumGetJsonbP(evaluate(jsonb_path_query_array_tz, path, facts));

	if (path->is_plural || JB_ROOT_COUNT(items) > 1)
		return json_root(items);
	return getIthJsonbValueFromContainer(&items->root, 0);
}

Template *
template_compile(const JsonbValue *json, const Scope *scope, const char *field)
{
	Template *template = palloc0(sizeof(Template));
	JsonbValue *from = json_member(json, "$from");
	bool is_constant = true;

	if (from != NULL)
	{
		if (json_count(json) > 1)
			report_invalid("\"%s\" has other fields beside \"$from\"", field);
		template->path = path_compile(from, scope, psprintf("%s.$from", field));
		template->is_early = bms_is_empty(template->path->steps);
		return template;
	}

	template->is_early = true;
	template->is_array = json_is_array(json);
	if (json->type == jbvBinary)
	{
		foreach_member (member, json)
		{
			const char *inner = template->is_array ? psprintf("%s[%d]", field, member.index)
												   : psprintf("%s.%s", field, member.key);
			Template *child = template_compile(member.value, scope, inner);

			child->key = member.key;
			template->children = lappend(template->children, child);
			template->is_early &= child->is_early;
			is_constant &= child->constant != NULL;
		}
	}
	if (is_constant)
		template->constant = JsonbValueToJsonb((JsonbValue *) json);
	return template;
}

static void
add_filled(JsonBuilder *json, const Template *template, const Facts *facts, bool only_early)
{
	const char *key = json->state != NULL ? template->key : NULL;
	JsonbValue *found;
	ListCell *cell;

	if (template->constant != NULL)
		json_add(json, key, json_root(template->constant));
	else if (template->path != NULL)
	{
		if ((found = path_find(template->path, facts)) != NULL)
			json_add(json, key, found);
	}
	else
	{
		(template->is_array ? json_begin_array : json_begin_object)(json, key);
		foreach (cell, template->children)
			if (!only_early || ((Template *) lfirst(cell))->is_early)
				add_filled(json, lfirst(cell), facts, false);
		json_end(json);
	}
}

Jsonb *
template_fill(const Template *template, const Facts *facts)
{
	JsonBuilder json = {0};

	if (template->constant != NULL)
		return template->constant;
	add_filled(&json, template, facts, false);
	return json.root != NULL ? json_finish(&json) : NULL;
}

bool
template_is_early(const Template *template)
{
	return template->is_early;
}

bool
template_member_is_early(const Template *template, const char *key)
{
	ListCell *cell;

	foreach (cell, template->children)
		if (strcmp(((Template *) lfirst(cell))->key, key) == 0)
			return ((Template *) lfirst(cell))->is_early;
	return template->path == NULL || template->is_early;
}

static Jsonb *
no_result_yet(void *source, int step)
{
	return NULL;
}

bool
template_keys(const Template *template, List **keys)
{
	ListCell *cell;

	*keys = NIL;
	foreach (cell, template->children)
		*keys = lappend(*keys, (char *) ((Template *) lfirst(cell))->key);
	return template->path == NULL;
}

Jsonb *
template_fill_early(const Template *template, Jsonb *inputs)
{
	JsonBuilder json = {0};

	if (template->path == NULL || template->is_early)
		add_filled(&json, template, &(Facts){inputs, .result = no_result_yet}, true);
	return json.root != NULL ? json_finish(&json) : NULL;
}
