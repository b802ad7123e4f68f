/*
 * Reading the records of a kind. Row security, or a built-in kind's view, does the filtering.
 */
#include "base/wisp.h"

#include "authority/key.h"
#include "authority/record.h"
#include "authority/sandbox.h"
#include "base/json.h"
#include "base/text.h"

/* Each takes the partner as $1. */
typedef struct KindQueries
{
	Statement *locate;
	Statement *get;
	Statement *list;
	Oid partner_type;
	Oid organization_type;
} KindQueries;

/* The columns that every query starts with, and the keys that they have in a record. */
static const struct
{
	ColumnRole role;
	const char *key;
	bool is_inherited;
} fields[] = {
	{COLUMN_ID, "id"},           {COLUMN_LABEL, "label"},
	{COLUMN_STATUS, "status"},   {COLUMN_ORGANIZATION, "organization", true},
	{COLUMN_SITE, "site", true}, {COLUMN_OWNER, "owner"},
	{COLUMN_PARENT, "parent"},
};

/* The kind is t0, its parent t1, and so on. */
static const char *
column_sql(const Kind *kind, ColumnRole role, bool is_inherited)
{
	int depth;
	const Kind *holder = kind_holder(kind, role, &depth);

	return holder != NULL && (is_inherited || depth == 0)
			   ? psprintf("t%d.%s", depth, kind_column(holder, role))
			   : "NULL";
}

static const char *
select_sql(const Kind *kind, bool has_extra_columns)
{
	StringInfoData sql;
	ListCell *cell;

	initStringInfo(&sql);
	for (size_t i = 0; i < lengthof(fields); i++)
		appendStringInfo(&sql, "%s%s::text", i == 0 ? "SELECT " : ", ",
						 column_sql(kind, fields[i].role, fields[i].is_inherited));
	foreach (cell, has_extra_columns ? kind->extra_columns : NIL)
		appendStringInfo(&sql, ", to_jsonb(t0.%s)", quote_identifier(lfirst(cell)));
	return sql.data;
}

static const char *
source_sql(const Kind *kind, Oid partner_type)
{
	StringInfoData from;
	StringInfoData where;

	initStringInfo(&from);
	initStringInfo(&where);
	for (int depth = 0; kind != NULL; kind = kind->parent, depth++)
	{
		appendStringInfo(&from, "%s%s t%d", depth > 0 ? ", " : "", kind->relation, depth);
		if (kind->parent != NULL)
			appendStringInfo(&where, " AND t%d.%s = t%d.%s", depth,
							 kind_column(kind, COLUMN_PARENT), depth + 1,
							 kind_column(kind->parent, COLUMN_ID));
		if (kind->types[COLUMN_PARTNER] == partner_type)
			appendStringInfo(&where, " AND t%d.%s = $1", depth, kind_column(kind, COLUMN_PARTNER));
		if (kind->columns[COLUMN_DELETED] != NULL)
			appendStringInfo(&where, " AND t%d.%s %s", depth, kind_column(kind, COLUMN_DELETED),
							 kind->types[COLUMN_DELETED] == BOOLOID ? "IS NOT TRUE" : "IS NULL");
	}
	return psprintf("FROM %s WHERE true%s", from.data, where.data);
}

static Oid
inherited_type(const Kind *kind, ColumnRole role)
{
	int depth;
	const Kind *holder = kind_holder(kind, role, &depth);

	return holder != NULL ? holder->types[role] : TEXTOID;
}

KindQueries *
record_queries(const Kind *kind)
{
	KindQueries *queries = palloc(sizeof(KindQueries));
	StatementKind statement_kind = kind->is_built_in ? STATEMENT_INDEXED : STATEMENT_FOREIGN;
	const char *id = column_sql(kind, COLUMN_ID, false);
	const char *source;

	queries->partner_type = inherited_type(kind, COLUMN_PARTNER);
	queries->organization_type = inherited_type(kind, COLUMN_ORGANIZATION);
	source = source_sql(kind, queries->partner_type);

	queries->locate = sql_statement(
		psprintf("%s %s AND %s = $2", select_sql(kind, false), source, id), statement_kind);
	queries->get = sql_statement(psprintf("%s %s AND %s = $2", select_sql(kind, true), source, id),
								 statement_kind);
	queries->list = sql_statement(
		psprintf("%s %s AND ($2 IS NULL OR strpos(lower(%s::text), lower($2)) > 0)"
				 " AND ($3 IS NULL OR lower(%s::text) = lower($3)) AND ($4 OR %s = $5)"
				 "  ORDER BY %s LIMIT $6",
				 select_sql(kind, true), source, column_sql(kind, COLUMN_LABEL, false),
				 column_sql(kind, COLUMN_STATUS, false),
				 column_sql(kind, COLUMN_ORGANIZATION, true), id),
		statement_kind);
	return queries;
}

/* The first value is filled in with the partner. */
static Rows *
run_query(const Kind *kind, Statement *statement, Value *values, int count)
{
	Caller caller;
	Rows *rows;

	values[0] =
		key_value(sandbox_running()->authority->mandate.partner, kind->queries->partner_type);
	if (!kind->is_built_in)
		return sql_execute(statement, values, count);
	caller = sql_become_owner();
	rows = sql_execute(statement, values, count);
	sql_become_caller(caller);
	return rows;
}

static const KindQueries *
usable_queries(const Kind *kind)
{
	if (kind->problem != NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("kind \"%s\" must be registered again: %s", kind->name, kind->problem));
	return kind->queries;
}

static Rows *
find_one(const Kind *kind, Statement *statement, const char *id)
{
	Oid type = kind->types[COLUMN_ID];
	const char *clean = text_try_host_id(id);
	Rows *rows = NULL;

	/* A text key may itself have outer spaces, or be a uuid in upper case. */
	if (type == TEXTOID && !text_same(id, clean))
		rows = run_query(kind, statement, VALUE_LIST({0}, value_text(id)));
	if (rows == NULL || rows->count == 0)
		rows = run_query(kind, statement, VALUE_LIST({0}, key_value(clean, type)));

	if (rows->count > 1)
		ereport(ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
				errmsg("more than one %s has the id \"%s\"", kind->name, id));
	return rows_first(rows);
}

Record *
record_locate(const Kind *kind, const char *id)
{
	Rows *row = find_one(kind, usable_queries(kind)->locate, id);
	Record *record;

	if (row == NULL)
		return NULL;
	record = palloc(sizeof(Record));
	record->kind = kind->name;
	record->id = row_text(row);
	record->label = row_text(row);
	row_datum(row); /* the status */
	record->place.organization = row_text(row);
	record->place.site = row_text(row);
	return record;
}

Record *
records_find(const List *records, const char *kind, const char *id)
{
	ListCell *cell;

	foreach (cell, records)
	{
		Record *record = lfirst(cell);

		if (strcmp(record->id, id) == 0 && strcmp(record->kind, kind) == 0)
			return record;
	}
	return NULL;
}

static const char *
fill_url(const char *pattern, const char *id)
{
	StringInfoData url;
	const char *slot;

	initStringInfo(&url);
	for (; (slot = strstr(pattern, "{id}")) != NULL; pattern = slot + strlen("{id}"))
	{
		appendBinaryStringInfo(&url, pattern, (int) (slot - pattern));
		for (const unsigned char *at = (const unsigned char *) id; *at != '\0'; at++)
			appendStringInfo(&url,
							 !IS_HIGHBIT_SET(*at) && (isalnum(*at) || *at == '-' || *at == '_')
								 ? "%c"
								 : "%%%02X",
							 *at);
	}
	appendStringInfoString(&url, pattern);
	return url.data;
}

/* Each column has its own name. Where two keys are the same, the later one stands. */
static void
add_record(JsonBuilder *json, const Kind *kind, Rows *row)
{
	const char *texts[lengthof(fields)];
	ListCell *cell;

	for (size_t i = 0; i < lengthof(fields); i++)
		texts[i] = row_text(row);

	json_begin_object(json, NULL);
	foreach (cell, kind->extra_columns)
	{
		Jsonb *value = row_json(row);

		json_add(json, lfirst(cell),
				 value != NULL ? json_root(value) : &(JsonbValue){.type = jbvNull});
	}
	for (size_t i = 0; i < lengthof(fields); i++)
		if (kind->columns[fields[i].role] != NULL)
			json_add_text(json, kind->columns[fields[i].role], texts[i]);
	for (size_t i = 0; i < lengthof(fields); i++)
		if (texts[i] != NULL &&
			(fields[i].role == COLUMN_ID || !list_member_text(kind->extra_columns, fields[i].key)))
			json_add_text(json, fields[i].key, texts[i]);
	if (kind->url != NULL && texts[0] != NULL)
		json_add_text(json, "url", fill_url(kind->url, texts[0]));
	json_end(json);
}

Jsonb *
record_get(const Kind *kind, const char *id)
{
	Rows *row = find_one(kind, usable_queries(kind)->get, id);
	JsonBuilder json = {0};

	if (row == NULL)
		return NULL;
	add_record(&json, kind, row);
	return json_finish(&json);
}

static Value
search_text(const char *given)
{
	const char *text = given != NULL ? text_trim(given) : "";

	return value_text(text[0] != '\0' ? text : NULL);
}

Jsonb *
record_list(const Kind *kind, const RecordFilter *filter)
{
	const KindQueries *queries = usable_queries(kind);
	bool is_anywhere = search_text(filter->organization).is_null;
	const char *organization = is_anywhere ? NULL : text_try_host_id(filter->organization);
	Rows *rows = run_query(kind, queries->list,
						   VALUE_LIST({0}, search_text(filter->query), search_text(filter->status),
									  value_bool(is_anywhere),
									  key_value(organization, queries->organization_type),
									  value_bigint(filter->max_count + 1)));
	JsonBuilder json = {0};

	json_begin_object(&json, NULL);
	json_add_bool(&json, "more", rows->count > filter->max_count);
	json_begin_array(&json, "records");
	while (rows->next_row < filter->max_count && rows_next(rows))
		add_record(&json, kind, rows);
	return json_finish(&json);
}
