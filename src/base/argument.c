/*
 * The arguments of a function called from SQL. Errors name them as the catalog does.
 */
#include "base/wisp.h"

#include "access/detoast.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/syscache.h"

#include "base/argument.h"
#include "base/json.h"
#include "base/text.h"

const char *
argument_field(FunctionCallInfo fcinfo, int n)
{
	HeapTuple function = SearchSysCache1(PROCOID, ObjectIdGetDatum(fcinfo->flinfo->fn_oid));
	Oid *types;
	char **names;
	char *modes;

	if (!HeapTupleIsValid(function))
		elog(ERROR, "cache lookup failed for function %u", fcinfo->flinfo->fn_oid);
	get_func_arg_info(function, &types, &names, &modes);
	ReleaseSysCache(function);
	return names[n];
}

void
arguments_require(FunctionCallInfo fcinfo, int count)
{
	for (int n = 0; n < count; n++)
		if (PG_ARGISNULL(n))
			ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
					errmsg("\"%s\" cannot be null", argument_field(fcinfo, n)));
}

char *
argument_text(FunctionCallInfo fcinfo, int n)
{
	if (PG_ARGISNULL(n))
		return NULL;
	if (toast_raw_datum_size(PG_GETARG_DATUM(n)) - VARHDRSZ > MAX_TEXT_BYTES)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("\"%s\" is longer than %d bytes", argument_field(fcinfo, n), MAX_TEXT_BYTES));
	return TextDatumGetCString(PG_GETARG_DATUM(n));
}

char *
argument_host_id(FunctionCallInfo fcinfo, int n)
{
	char *given = argument_text(fcinfo, n);
	char *clean;

	if (given == NULL)
		return NULL;
	clean = text_try_host_id(given);
	return clean != NULL ? clean : text_host_id(given, argument_field(fcinfo, n));
}

char *
argument_keyword(FunctionCallInfo fcinfo, int n)
{
	return PG_ARGISNULL(n) ? NULL : text_keyword(argument_text(fcinfo, n));
}

char *
argument_name(FunctionCallInfo fcinfo, int n)
{
	return PG_ARGISNULL(n) ? NULL
						   : text_identifier(argument_text(fcinfo, n), argument_field(fcinfo, n));
}

Id
argument_id(FunctionCallInfo fcinfo, int n)
{
	if (PG_ARGISNULL(n))
		return NO_ID;

	/* Otherwise the nil uuid would pass for an argument left out. */
	if (!id_is_set(*PG_GETARG_UUID_P(n)))
		report_not_found(argument_field(fcinfo, n), "00000000-0000-0000-0000-000000000000");
	return *PG_GETARG_UUID_P(n);
}

Span
argument_span(FunctionCallInfo fcinfo, int n)
{
	return PG_ARGISNULL(n) ? 0
						   : span_from_interval(PG_GETARG_INTERVAL_P(n), argument_field(fcinfo, n));
}

bool
argument_flag(FunctionCallInfo fcinfo, int n)
{
	return !PG_ARGISNULL(n) && PG_GETARG_BOOL(n);
}

List *
argument_texts(FunctionCallInfo fcinfo, int n)
{
	List *texts = PG_ARGISNULL(n) ? NIL : texts_of_array(PG_GETARG_DATUM(n));

	if (list_member_ptr(texts, NULL))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("\"%s\" cannot contain a null", argument_field(fcinfo, n)));
	return texts;
}

Jsonb *
argument_object(FunctionCallInfo fcinfo, int n)
{
	const char *field;
	Jsonb *json;

	if (PG_ARGISNULL(n))
		return NULL;
	field = argument_field(fcinfo, n);
	json = PG_GETARG_JSONB_P(n);
	json_check_limits(json, MAX_INPUT_BYTES, field);
	if (!JB_ROOT_IS_OBJECT(json))
		report_invalid("\"%s\" must be a JSON object", field);
	return json;
}

int
argument_count(FunctionCallInfo fcinfo, int n, int most)
{
	if (PG_ARGISNULL(n))
		return 0;
	if (PG_GETARG_INT32(n) < 1 || PG_GETARG_INT32(n) > most)
		report_invalid("\"%s\" must be between 1 and %d", argument_field(fcinfo, n), most);
	return PG_GETARG_INT32(n);
}
