/*
 * Host ids, which we hold as text, in the types of the application's key columns.
 */
#include "base/wisp.h"

#include "utils/lsyscache.h"

#include "authority/key.h"
#include "base/text.h"

Oid
key_type(Oid column_type)
{
	Oid type = getBaseType(column_type);

	if (type == VARCHAROID)
		return TEXTOID;
	return type == INT2OID || type == INT4OID || type == INT8OID || type == UUIDOID ||
				   type == TEXTOID
			   ? type
			   : InvalidOid;
}

bool
key_types_match(Oid a, Oid b)
{
	return (a == TEXTOID) == (b == TEXTOID) && (a == UUIDOID) == (b == UUIDOID);
}

static bool
parse_integer(const char *id, int64 *number)
{
	char printed[MAXINT8LEN + 1];

	*number = strtoi64(id, NULL, 10);
	pg_lltoa(*number, printed);
	return strcmp(id, printed) == 0;
}

Value
key_value(const char *id, Oid type)
{
	Value none = {type, true};
	int64 number;

	if (id == NULL)
		return none;
	if (type == TEXTOID)
		return value_text(id);
	if (type == UUIDOID)
		return text_is_uuid(id)
				   ? (Value){type, false, DirectFunctionCall1(uuid_in, CStringGetDatum(id))}
				   : none;
	if (!parse_integer(id, &number))
		return none;
	if (type == INT8OID)
		return value_bigint(number);
	if (type == INT4OID && number == (int32) number)
		return value_int((int32) number);
	return type == INT2OID && number == (int16) number
			   ? (Value){type, false, Int16GetDatum((int16) number)}
			   : none;
}
