/*
 * Between lists and SQL arrays.
 */
#include "base/wisp.h"

#include "utils/array.h"

#include "base/value.h"

Value
value_texts(const List *texts)
{
	Datum *datums = palloc(sizeof(Datum) * list_length(texts));

	for (int i = 0; i < list_length(texts); i++)
		datums[i] = CStringGetTextDatum(list_nth(texts, i));
	return (Value){TEXTARRAYOID, false,
				   PointerGetDatum(construct_array(datums, list_length(texts), TEXTOID, -1, false,
												   TYPALIGN_INT))};
}

Value
value_ids(const List *ids)
{
	Datum *datums = palloc(sizeof(Datum) * list_length(ids));

	for (int i = 0; i < list_length(ids); i++)
		datums[i] = PointerGetDatum(list_nth(ids, i));
	return (Value){UUIDARRAYOID, false,
				   PointerGetDatum(construct_array(datums, list_length(ids), UUIDOID, UUID_LEN,
												   false, TYPALIGN_CHAR))};
}

List *
texts_of_array(Datum array)
{
	List *texts = NIL;
	Datum *datums;
	bool *nulls;
	int count;

	deconstruct_array(DatumGetArrayTypeP(array), TEXTOID, -1, false, TYPALIGN_INT, &datums, &nulls,
					  &count);
	for (int i = 0; i < count; i++)
		texts = lappend(texts, nulls[i] ? NULL : TextDatumGetCString(datums[i]));
	return texts;
}

bool
list_member_text(const List *texts, const char *text)
{
	for (int i = 0; i < list_length(texts); i++)
		if (strcmp(list_nth(texts, i), text) == 0)
			return true;
	return false;
}
