/*
 * Tools, as each backend knows them.
 */
#include "base/wisp.h"

#include "action/tool.h"
#include "authority/record.h"
#include "base/argument.h"
#include "base/cache.h"
#include "base/json.h"

const char *const approval_kind_names[] = {"none", "supervised", "four_eyes", NULL};

static Jsonb *
run_handler(const Tool *tool, Jsonb *arguments)
{
	return routine_call(tool->handler, arguments);
}

static Jsonb *
run_get(const Tool *tool, Jsonb *arguments)
{
	const char *id = json_text(json_member(json_root(arguments), "id"));
	Jsonb *record = record_get(tool->kind, id);

	if (record == NULL)
		report_not_found(tool->kind->name, id);
	return record;
}

static Jsonb *
run_list(const Tool *tool, Jsonb *arguments)
{
	const JsonbValue *object = json_root(arguments);
	RecordFilter filter = {json_text(json_member(object, "query")),
						   json_text(json_member(object, "status")),
						   json_text(json_member(object, "organization"))};

	json_integer(json_member(object, "max_count"), &filter.max_count);
	return record_list(tool->kind, &filter);
}

static List *
read_kinded_arguments(Jsonb *object)
{
	List *list = NIL;

	foreach_member (member, json_root(object))
	{
		KindedArgument *argument = palloc(sizeof(KindedArgument));

		*argument = (KindedArgument){member.key, json_text(member.value)};
		list = lappend(list, argument);
	}
	return list;
}

bool
kinded_arguments_have(const List *arguments, const char *name)
{
	for (int i = 0; i < list_length(arguments); i++)
		if (strcmp(((KindedArgument *) list_nth(arguments, i))->name, name) == 0)
			return true;
	return false;
}

/* Reads a function's signature and its oid. */
static Routine *
read_routine(Tool *tool, Rows *row, bool takes_whole_object)
{
	const char *signature = row_text(row);
	Routine *routine = routine_load(DatumGetObjectId(row_datum(row)));

	if (routine != NULL)
		routine->takes_whole_object = takes_whole_object;
	else if (signature != NULL)
		tool->problem = psprintf("its function %s is gone", signature);
	return routine;
}

bool
tool_passes_whole_object(const Routine *handler, Jsonb *parameters)
{
	const Parameter *only =
		list_length(handler->parameters) == 1 ? linitial(handler->parameters) : NULL;

	return only != NULL && only->type == JSONBOID &&
		   (only->name == NULL ||
			json_member(json_member(json_root(parameters), "properties"), only->name) == NULL);
}

static void *
load_tool(const char *name)
{
	static Statement find = {
		"SELECT description, tier, approval, permission, parameters, targets,"
		"  protected_arguments, kind,"
		"  handler, h.id, precondition, p.id, escalate_when, e.id, search_path,"
		"  rate_limit, rate_window, timeout, approval_ttl, idempotent,"
		"  concat(to_jsonb(t) - 'search_path', h.source, p.source, e.source) "
		"FROM wisp_private.tools t LEFT JOIN wisp_private.routine(handler) h ON true"
		"  LEFT JOIN wisp_private.routine(precondition) p ON true"
		"  LEFT JOIN wisp_private.routine(escalate_when) e ON true "
		"WHERE name = $1",
		STATEMENT_CURRENT};
	Rows *row = sql_row(&find, value_text(name));
	const char *kind;
	Jsonb *parameters;
	Tool *tool;

	if (row == NULL)
		return NULL;
	tool = palloc0(sizeof(Tool));
	tool->name = name;
	tool->description = row_text(row);
	tool->tier = row_int(row);
	tool->approval = row_choice(row, approval_kind_names);
	tool->permission = row_text(row);
	parameters = row_json(row);
	tool->schema = schema_compile(json_root(parameters), "parameters");
	tool->targets = read_kinded_arguments(row_json(row));
	tool->protected_arguments = read_kinded_arguments(row_json(row));
	kind = row_text(row);
	tool->handler = read_routine(tool, row, false);
	tool->precondition = read_routine(tool, row, true);
	tool->escalate_when = read_routine(tool, row, true);
	tool->search_path = row_text(row);
	tool->rate_limit = row_int(row);
	tool->rate_window = row_bigint(row);
	tool->timeout = row_bigint(row);
	tool->approval_ttl = row_bigint(row);
	tool->is_idempotent = row_bool(row);
	tool->version = digest_of(row_text(row));

	if (tool->handler != NULL)
	{
		tool->handler->takes_whole_object = tool_passes_whole_object(tool->handler, parameters);
		tool->run = run_handler;
	}
	else if (kind != NULL)
	{
		if ((tool->kind = kind_get(kind)) == NULL)
			return NULL;
		tool->run = tool->targets != NIL ? run_get : run_list;
	}
	return tool;
}

const Tool *
tool_get(const char *name)
{
	static Cache cache = {load_tool};

	return cache_get(&cache, name);
}
