/*
 * The application's functions: finding them, describing them, and calling them with JSON.
 */
#include "base/wisp.h"

#include "catalog/namespace.h"
#include "funcapi.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"
#include "utils/syscache.h"

#include "action/routine.h"
#include "base/compat.h"
#include "base/json.h"
#include "base/sql.h"
#include "base/text.h"

/* A call that names one set of parameters. The rest take their defaults. */
typedef struct Variant
{
	Bitmapset *given;
	Statement *statement;
} Variant;

static Oid
look_up(const char *name, const char *field)
{
	FuncCandidateList candidates;

	if (strchr(name, '(') != NULL)
		return DatumGetObjectId(DirectFunctionCall1(regprocedurein, CStringGetDatum(name)));

	candidates =
		FuncnameGetCandidates(parse_qualified_name(name), -1, NIL, false, false, false, true);
	if (candidates == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
				errmsg("\"%s\" names function \"%s\", which does not exist", field, name));
	if (candidates->next != NULL || !OidIsValid(candidates->oid))
		ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_FUNCTION),
				errmsg("\"%s\" names more than one function", field),
				errhint("Add the argument types, as in \"%s(bigint)\".", name));
	return candidates->oid;
}

static void
name_field(void *field)
{
	errcontext("argument \"%s\"", (const char *) field);
}

Oid
routine_find(const char *name, const char *field)
{
	ErrorContextCallback context = {error_context_stack, name_field, (void *) field};
	Oid oid;

	name = text_trim(name);
	if (name[0] == '\0')
		report_invalid("\"%s\" must be the name of a function, or NULL", field);
	error_context_stack = &context;
	oid = look_up(name, field);
	error_context_stack = context.previous;
	return oid;
}

static bool
is_null_constant(Node *expression)
{
	expression = strip_implicit_coercions(expression);
	if (IsA(expression, CoerceToDomain))
		return is_null_constant((Node *) ((CoerceToDomain *) expression)->arg);
	return IsA(expression, Const) && ((Const *) expression)->constisnull;
}

/* The defaults belong to the last parameters. */
static void
read_defaults(HeapTuple function, const List *parameters)
{
	bool has_none;
	Datum stored = SysCacheGetAttr(PROCOID, function, Anum_pg_proc_proargdefaults, &has_none);
	List *defaults = has_none ? NIL : stringToNode(TextDatumGetCString(stored));
	int first = list_length(parameters) - list_length(defaults);

	for (int i = 0; i < list_length(defaults); i++)
	{
		Parameter *parameter = list_nth(parameters, first + i);

		parameter->has_default = true;
		parameter->defaults_to_value = !is_null_constant(list_nth(defaults, i));
	}
}

Routine *
routine_load(Oid oid)
{
	HeapTuple tuple = SearchSysCache1(PROCOID, ObjectIdGetDatum(oid));
	Form_pg_proc function;
	Routine *routine;
	Oid *types;
	char **names;
	char *modes;
	int count;

	if (!HeapTupleIsValid(tuple))
		return NULL;
	function = (Form_pg_proc) GETSTRUCT(tuple);
	routine = palloc(sizeof(Routine));
	*routine = (Routine){oid,
						 quote_qualified_identifier(get_namespace_name(function->pronamespace),
													NameStr(function->proname)),
						 .returns_set = function->proretset, .result_type = function->prorettype,
						 .memory = CurrentMemoryContext};

	count = get_func_arg_info(tuple, &types, &names, &modes);
	for (int i = 0; i < count; i++)
	{
		Parameter *parameter;

		if (modes != NULL && (modes[i] == PROARGMODE_OUT || modes[i] == PROARGMODE_TABLE))
			continue;
		parameter = palloc(sizeof(Parameter));
		*parameter = (Parameter){names != NULL && names[i][0] != '\0' ? names[i] : NULL, types[i]};
		routine->parameters = lappend(routine->parameters, parameter);
	}
	read_defaults(tuple, routine->parameters);
	ReleaseSysCache(tuple);
	return routine;
}

static void
add_enum_labels(JsonBuilder *json, Oid type)
{
	static Statement find = {
		"SELECT jsonb_agg(enumlabel ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = $1"};
	Jsonb *labels = row_json(sql_row(&find, value_oid(type)));

	if (labels != NULL)
		json_add(json, "enum", json_root(labels));
}

static void
add_type_schema(JsonBuilder *json, const char *key, Oid declared)
{
	Oid type = getBaseType(declared);

	json_begin_object(json, key);
	if (type == INT2OID || type == INT4OID || type == INT8OID)
		json_add_text(json, "type", "integer");
	else if (type == NUMERICOID || type == FLOAT4OID || type == FLOAT8OID)
		json_add_text(json, "type", "number");
	else if (type == BOOLOID)
		json_add_text(json, "type", "boolean");
	else if (type_is_rowtype(type))
		json_add_text(json, "type", "object");
	else if (type_is_array(type))
	{
		json_add_text(json, "type", "array");
		add_type_schema(json, "items", get_element_type(type));
	}
	else if (type != JSONOID && type != JSONBOID)
		json_add_text(json, "type", "string");

	if (type_is_enum(type))
		add_enum_labels(json, type);
	else if (type == UUIDOID || type == DATEOID || type == TIMESTAMPTZOID)
		json_add_text(json, "format",
					  type == UUIDOID   ? "uuid"
					  : type == DATEOID ? "date"
										: "date-time");
	json_end(json);
}

Jsonb *
routine_schema(const Routine *routine)
{
	JsonBuilder json = {0};
	ListCell *cell;

	json_begin_object(&json, NULL);
	json_add_text(&json, "type", "object");
	json_add_bool(&json, "additionalProperties", false);
	json_begin_object(&json, "properties");
	foreach (cell, routine->parameters)
		add_type_schema(&json, ((Parameter *) lfirst(cell))->name,
						((Parameter *) lfirst(cell))->type);
	json_end(&json);
	json_begin_array(&json, "required");
	foreach (cell, routine->parameters)
		if (!((Parameter *) lfirst(cell))->has_default)
			json_add_text(&json, NULL, ((Parameter *) lfirst(cell))->name);
	return json_finish(&json);
}

/* PostgreSQL converts the value: a scalar from its text, and anything else as a record's field. */
static const char *
argument_sql(const Parameter *parameter)
{
	const char *name = quote_identifier(parameter->name);
	const char *key = quote_literal_cstr(parameter->name);
	const char *type = format_type_extended(parameter->type, -1,
											FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY);
	Oid base = getBaseType(parameter->type);

	if (base == JSONOID || base == JSONBOID || type_is_array(base) || type_is_rowtype(base))
		return psprintf("(SELECT %s FROM pg_catalog.jsonb_to_record($1) AS given (%s %s))", name,
						name, type);
	return psprintf("pg_catalog.jsonb_object_field_text($1, %s)::%s", key, type);
}

static bool
is_short_integer(const char *text, size_t most_digits)
{
	size_t digits;

	text += text[0] == '-';
	digits = strspn(text, "0123456789");
	return digits > 0 && digits <= most_digits && text[digits] == '\0';
}

/* Spares the common arguments a trial. */
static bool
is_sure_to_convert(const JsonbValue *value, Oid type)
{
	switch (type)
	{
		case TEXTOID:
		case VARCHAROID:
		case JSONOID:
		case JSONBOID:
			return true;
		case BOOLOID:
			return value->type == jbvBool;
		case NUMERICOID:
			return value->type == jbvNumeric;
		case UUIDOID:
			return value->type == jbvString && text_is_uuid(json_text(value));
		case INT4OID:
		case INT8OID:
			return value->type == jbvNumeric &&
				   is_short_integer(DatumGetCString(DirectFunctionCall1(
										numeric_out, NumericGetDatum(value->val.numeric))),
									type == INT4OID ? 9 : 18);
		default:
			return false;
	}
}

List *
routine_doubts(const Routine *routine, Jsonb *arguments)
{
	const JsonbValue *object = json_root(arguments);
	List *doubts = NIL;
	ListCell *cell;

	foreach (cell, routine->takes_whole_object ? NIL : routine->parameters)
	{
		Parameter *parameter = lfirst(cell);
		const JsonbValue *value = json_member(object, parameter->name);

		if (value != NULL && !is_sure_to_convert(value, parameter->type))
			doubts = lappend(doubts, parameter);
	}
	return doubts;
}

void
routine_convert(const Routine *routine, Parameter *parameter, Jsonb *arguments)
{
	if (parameter->conversion == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(routine->memory);

		parameter->conversion =
			sql_statement(psprintf("SELECT %s", argument_sql(parameter)), STATEMENT_CALL);
		MemoryContextSwitchTo(caller);
	}
	sql_run(parameter->conversion, value_json(arguments));
}

static const char *
call_sql(const Routine *routine, const Bitmapset *given)
{
	StringInfoData call;
	const char *separator = "";

	initStringInfo(&call);
	appendStringInfo(&call, "%s(%s", routine->name, routine->takes_whole_object ? "$1" : "");
	for (int i = -1; (i = bms_next_member(given, i)) >= 0; separator = ", ")
	{
		const Parameter *parameter = list_nth(routine->parameters, i);

		appendStringInfo(&call, "%s%s => %s", separator, quote_identifier(parameter->name),
						 argument_sql(parameter));
	}

	if (routine->result_type == VOIDOID)
		return psprintf("SELECT NULL::pg_catalog.jsonb, %s)", call.data);
	if (routine->returns_set)
		return psprintf("SELECT pg_catalog.to_jsonb(ARRAY(SELECT pg_catalog.to_jsonb(%s))))",
						call.data);
	return psprintf("SELECT pg_catalog.to_jsonb(%s))", call.data);
}

static Statement *
find_statement(Routine *routine, const Bitmapset *given)
{
	MemoryContext caller;
	Variant *variant;
	ListCell *cell;

	foreach (cell, routine->variants)
		if (bms_equal(((Variant *) lfirst(cell))->given, given))
			return ((Variant *) lfirst(cell))->statement;

	caller = MemoryContextSwitchTo(routine->memory);
	variant = palloc(sizeof(Variant));
	*variant = (Variant){bms_copy(given), sql_statement(call_sql(routine, given), STATEMENT_CALL)};
	routine->variants = lappend(routine->variants, variant);
	MemoryContextSwitchTo(caller);
	return variant->statement;
}

Jsonb *
routine_call(Routine *routine, Jsonb *arguments)
{
	const JsonbValue *object = json_root(arguments);
	Bitmapset *given = NULL;
	Jsonb *result;
	Rows *row;

	for (int i = 0; !routine->takes_whole_object && i < list_length(routine->parameters); i++)
	{
		const Parameter *parameter = list_nth(routine->parameters, i);

		/* A default of NULL is passed, in case the function was replaced since the gate saw it. */
		if (!parameter->defaults_to_value || json_member(object, parameter->name) != NULL)
			given = bms_add_member(given, i);
	}
	row = sql_row(find_statement(routine, given), value_json(arguments));
	result = row != NULL ? row_json(row) : NULL;
	return result != NULL ? result : json_parse("null");
}
