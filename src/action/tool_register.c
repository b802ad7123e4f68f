/*
 * Registering and dropping tools.
 *
 * register_tool() starts out as its caller, so that function names are looked up on the caller's
 * search_path and with the caller's rights. The tool later runs on that same path.
 */
#include "base/wisp.h"

#include "catalog/namespace.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"

#include "action/action.h"
#include "action/tool.h"
#include "authority/identity.h"
#include "base/argument.h"
#include "base/cache.h"
#include "base/compat.h"
#include "base/definition.h"
#include "base/json.h"
#include "base/roles.h"
#include "base/settings.h"
#include "base/text.h"

#define MOST_CALLS 1000000000

/* register_tool()'s arguments. */
enum
{
	ARG_NAME,
	ARG_DESCRIPTION,
	ARG_TIER,
	ARG_PERMISSION,
	ARG_TARGETS,
	ARG_APPROVAL,
	ARG_HANDLER,
	ARG_PARAMETERS,
	ARG_PRECONDITION,
	ARG_ESCALATE_WHEN,
	ARG_PROTECTED_ARGUMENTS,
	ARG_PREVIEW,
	ARG_RATE_LIMIT,
	ARG_RATE_WINDOW,
	ARG_TIMEOUT,
	ARG_APPROVAL_TTL,
	ARG_IDEMPOTENT,
};

static Routine *
argument_routine(FunctionCallInfo fcinfo, int n)
{
	const char *field = argument_field(fcinfo, n);
	Oid oid = PG_ARGISNULL(n) ? InvalidOid : routine_find(argument_text(fcinfo, n), field);
	Routine *routine = routine_load(oid);
	ListCell *cell;

	if (routine == NULL)
		return NULL;
	if (get_func_prokind(oid) != PROKIND_FUNCTION || OidIsValid(get_func_variadictype(oid)) ||
		isAnyTempNamespace(get_func_namespace(oid)))
		report_invalid(
			"\"%s\" must be an ordinary function: not a procedure, variadic or temporary", field);
	foreach (cell, routine->parameters)
		if (get_typtype(((Parameter *) lfirst(cell))->type) == TYPTYPE_PSEUDO)
			report_invalid("\"%s\" has a parameter whose type JSON cannot give", field);
	if (get_typtype(routine->result_type) == TYPTYPE_PSEUDO && routine->result_type != VOIDOID &&
		routine->result_type != RECORDOID)
		report_invalid("\"%s\" returns %s, which JSON cannot hold", field,
					   format_type_be(routine->result_type));

	if (!may_execute(oid, GetUserId()))
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FUNCTION, routine->name);
	if (!may_execute(oid, roles_agent()))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("role \"wisp_agent\" cannot execute function %s", routine->name),
				errhint("Run GRANT EXECUTE ON FUNCTION %s TO wisp_agent.",
						format_procedure_qualified(oid)));
	kind_open_schema(get_func_namespace(oid));
	return routine;
}

static Routine *
argument_check(FunctionCallInfo fcinfo, int n, Oid result_type)
{
	Routine *routine = argument_routine(fcinfo, n);

	if (routine != NULL && (list_length(routine->parameters) != 1 ||
							((Parameter *) linitial(routine->parameters))->type != JSONBOID ||
							routine->returns_set || routine->result_type != result_type))
		report_invalid("\"%s\" must be a function of (arguments jsonb) that returns %s",
					   argument_field(fcinfo, n), format_type_be(result_type));
	return routine;
}

static Value
value_routine(const Routine *routine)
{
	return value_text(routine != NULL ? format_procedure_qualified(routine->oid) : NULL);
}

static const char *
current_search_path(void)
{
	StringInfoData path;
	ListCell *cell;

	initStringInfo(&path);
	foreach (cell, fetch_search_path(false))
		if (!isAnyTempNamespace(lfirst_oid(cell)))
			appendStringInfo(&path, "%s, ", quote_identifier(get_namespace_name(lfirst_oid(cell))));
	appendStringInfoString(&path, "pg_temp");
	return path.data;
}

static void
check_handler_fits(const Routine *handler, Jsonb *parameters)
{
	const JsonbValue *properties =
		parameters != NULL ? json_member(json_root(parameters), "properties") : NULL;
	List *names = NIL;
	ListCell *cell;

	if (parameters != NULL && tool_passes_whole_object(handler, parameters))
		return;
	foreach (cell, handler->parameters)
	{
		const Parameter *parameter = lfirst(cell);

		if (parameter->name == NULL)
			report_invalid("every parameter of \"handler\" needs a name");
		if (parameters != NULL && !parameter->has_default &&
			json_member(properties, parameter->name) == NULL)
			report_invalid("\"parameters\" lacks \"%s\", which the handler needs", parameter->name);
		names = lappend(names, (char *) parameter->name);
	}
	if (!json_is_object(properties))
		return;
	foreach_member (property, properties)
		if (!list_member_text(names, property.key))
			report_invalid("\"parameters\" has \"%s\", which the handler does not take",
						   property.key);
}

/*
 * A command that has no schema takes any object with the arguments that the gate must check. A null
 * or an empty array would reach the executor with nothing checked.
 */
static Jsonb *
open_schema(Jsonb *targets, Jsonb *protected_arguments)
{
	Jsonb *checked = DatumGetJsonbP(DirectFunctionCall2(jsonb_concat, JsonbPGetDatum(targets),
														JsonbPGetDatum(protected_arguments)));
	Jsonb *names = json_parse("{\"type\": [\"string\", \"number\", \"array\"], \"minItems\": 1}");
	JsonBuilder json = {0};

	json_begin_object(&json, NULL);
	json_add_text(&json, "type", "object");
	json_add_bool(&json, "additionalProperties", true);
	json_begin_object(&json, "properties");
	foreach_member (argument, json_root(checked))
		json_add(&json, argument.key, json_root(names));
	json_end(&json);
	json_begin_array(&json, "required");
	foreach_member (argument, json_root(checked))
		json_add_text(&json, NULL, argument.key);
	return json_finish(&json);
}

/* A misspelt argument would go unchecked, so each must be one that the tool has. */
static Jsonb *
clean_kinded_arguments(Jsonb *given, Jsonb *parameters, const char *field, bool names_record_kinds)
{
	const JsonbValue *properties = json_member(json_root(parameters), "properties");
	JsonBuilder json = {0};

	json_begin_object(&json, NULL);
	foreach_member (member, json_root(given))
	{
		const char *path = psprintf("%s.%s", field, member.key);
		const char *kind;

		if (member.value->type != jbvString)
			report_invalid("\"%s\" must be the name of a kind", path);
		kind = text_identifier(json_text(member.value), path);
		if (json_member(properties, member.key) == NULL)
			report_invalid("\"%s\" names \"%s\", which is not an argument of the tool", field,
						   member.key);
		if (names_record_kinds && kind_get(kind) == NULL)
			ereport(ERROR, errcode(ERRCODE_NO_DATA_FOUND),
					errmsg("\"%s\" names kind \"%s\", which is not registered", path, kind));
		json_add_text(&json, member.key, kind);
	}
	return json_finish(&json);
}

static const char *
argument_approval(FunctionCallInfo fcinfo, int tier)
{
	const char *const *names = approval_kind_names + APPROVAL_SUPERVISED;
	char *given = argument_text(fcinfo, ARG_APPROVAL);

	if (given == NULL)
		return approval_kind_names[APPROVAL_FOUR_EYES];
	if (tier < TIER_ASKS_FIRST && PG_ARGISNULL(ARG_ESCALATE_WHEN))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("\"approval\" is given, but a tier %d tool never asks", tier),
				errhint("Use tier 3, or add \"escalate_when\"."));
	given = text_keyword(given);
	for (char *at = strpbrk(given, "- "); at != NULL; at = strpbrk(at, "- "))
		*at = '_';
	return names[text_choice(given, names, "approval")];
}

static Value
value_span(Span span)
{
	return (Value){INT8OID, span == 0, Int64GetDatum(span)};
}

static void
store_tool(FunctionCallInfo fcinfo, const Routine *handler, const Routine *precondition,
		   const Routine *escalate_when, const char *search_path)
{
	static Statement remove = {"DELETE FROM wisp_private.tool WHERE name = $1 AND NOT shipped"};
	static Statement insert = {
		"INSERT INTO wisp_private.tool (name, description, tier, permission, approval,"
		"  parameters, targets,"
		"  protected_arguments, handler, precondition, escalate_when, search_path, rate_limit,"
		"  rate_window,"
		"  timeout, approval_ttl, idempotent) "
		"VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, nullif($13, 0), $14, $15,"
		"  $16, $17)"};
	Value name = value_text(argument_name(fcinfo, ARG_NAME));
	int tier = argument_count(fcinfo, ARG_TIER, TIER_NEVER);
	Jsonb *parameters = argument_object(fcinfo, ARG_PARAMETERS);
	Jsonb *targets = argument_object(fcinfo, ARG_TARGETS);
	Jsonb *protected_arguments = PG_ARGISNULL(ARG_PROTECTED_ARGUMENTS)
									 ? json_parse("{}")
									 : argument_object(fcinfo, ARG_PROTECTED_ARGUMENTS);

	if (PG_ARGISNULL(ARG_RATE_LIMIT) != PG_ARGISNULL(ARG_RATE_WINDOW))
		report_invalid("\"rate_limit\" and \"rate_window\" go together");
	if (handler != NULL)
		check_handler_fits(handler, parameters);
	if (parameters == NULL)
		parameters =
			handler != NULL ? routine_schema(handler) : open_schema(targets, protected_arguments);
	if (!schema_allows_object(schema_compile(json_root(parameters), "parameters")))
		report_invalid("\"parameters\" must describe an object");

	sql_run(&remove, name);
	sql_run(&insert, name, value_text(argument_text(fcinfo, ARG_DESCRIPTION)), value_int(tier),
			value_text(permission_parse(argument_text(fcinfo, ARG_PERMISSION), "permission")),
			value_text(argument_approval(fcinfo, tier)), value_json(parameters),
			value_json(clean_kinded_arguments(targets, parameters, "targets", true)),
			value_json(clean_kinded_arguments(protected_arguments, parameters,
											  "protected_arguments", false)),
			value_routine(handler), value_routine(precondition), value_routine(escalate_when),
			value_text(search_path), value_int(argument_count(fcinfo, ARG_RATE_LIMIT, MOST_CALLS)),
			value_span(argument_span(fcinfo, ARG_RATE_WINDOW)),
			value_span(argument_span(fcinfo, ARG_TIMEOUT)),
			value_span(argument_span(fcinfo, ARG_APPROVAL_TTL)),
			value_bool(argument_flag(fcinfo, ARG_IDEMPOTENT)));
	cache_invalidate();
}

SQL_FUNCTION(wisp_register_tool)
{
	const Routine *handler;
	const Routine *precondition;
	const Routine *escalate_when;
	const char *search_path = current_search_path();
	const char *name;
	const Tool *former;
	Caller caller;

	identity_refuse_in_tool();
	arguments_require(fcinfo, ARG_TARGETS + 1);
	if (argument_flag(fcinfo, ARG_PREVIEW))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("\"preview\" is not supported in this version"));
	name = argument_name(fcinfo, ARG_NAME);
	handler = argument_routine(fcinfo, ARG_HANDLER);
	precondition = argument_check(fcinfo, ARG_PRECONDITION, TEXTOID);
	escalate_when = argument_check(fcinfo, ARG_ESCALATE_WHEN, BOOLOID);

	caller = sql_become_owner();
	settings_set("quote_all_identifiers", "off", GUC_ACTION_SAVE);
	definition_lock("tool");
	former = tool_get(name);
	store_tool(fcinfo, handler, precondition, escalate_when, search_path);
	if (former != NULL && former->kind != NULL)
		ereport(NOTICE,
				errmsg("tool \"%s\" replaces the one that kind \"%s\" brings", name,
					   former->kind->name),
				errhint("drop_tool() brings that one back."));
	if (former != NULL && strcmp(former->version, tool_get(name)->version) != 0)
		actions_withdraw_tool(name, true, "the tool was replaced after approval was asked for");
	sql_become_caller(caller);
	PG_RETURN_TEXT_P(cstring_to_text(name));
}

SQL_FUNCTION(wisp_drop_tool)
{
	const char *name;

	identity_refuse_in_tool();
	arguments_require(fcinfo, 1);
	name = argument_keyword(fcinfo, 0);
	if (!definition_drop("tool", name))
		PG_RETURN_BOOL(false);
	actions_withdraw_tool(name, false, "the tool was dropped");
	PG_RETURN_BOOL(true);
}
