/*
 * Idempotency keys, which let a caller repeat a request safely.
 */
#include "base/wisp.h"

#include "action/idempotency.h"
#include "base/json.h"

Id
idempotency_claim(Mandate mandate, const char *scope, const char *key, const char *name,
				  Jsonb *arguments, Id fresh)
{
	static Statement insert = {
		"INSERT INTO wisp_private.idempotency_key (partner, person, scope, key, request, subject) "
		"VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING"};
	static Statement find = {"SELECT request = $5, subject FROM wisp_private.idempotency_key "
							 "WHERE partner = $1 AND person = $2 AND scope = $3 AND key = $4"};
	Rows *row = NULL;

	while (key != NULL && row == NULL)
	{
		Value values[] = {value_text(mandate.partner),
						  value_text(mandate.person),
						  value_text(scope),
						  value_text(key),
						  value_text(digest_of(name, json_print(arguments),
											   id_print(mandate.grant_id), mandate.within)),
						  value_id(fresh)};

		if (sql_execute(&insert, values, lengthof(values))->count > 0)
			break;
		row = rows_first(sql_execute(&find, values, lengthof(values)));
	}
	if (row == NULL)
		return fresh;
	if (!row_bool(row))
		ereport(ERROR, errcode(ERRCODE_WISP_KEY_REUSED),
				errmsg("\"idempotency_key\" was already used for another request"));
	return row_id(row);
}
