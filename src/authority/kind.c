/*
 * Record kinds, as each backend knows them.
 */
#include "base/wisp.h"

#include "utils/lsyscache.h"

#include "authority/key.h"
#include "authority/kind.h"
#include "authority/record.h"
#include "base/cache.h"

static const char *const role_names[] = {"id",     "label",   "organization", "partner", "site",
										 "status", "deleted", "owner",        "parent"};

static Oid
column_type(const Kind *kind, const char *column)
{
	AttrNumber number = get_attnum(kind->relation_oid, column);

	return number > 0 ? get_atttype(kind->relation_oid, number) : InvalidOid;
}

const char *
kind_resolve_columns(Kind *kind)
{
	ListCell *cell;

	for (ColumnRole role = 0; role < COLUMN_ROLES; role++)
	{
		bool is_key = role != COLUMN_LABEL && role != COLUMN_STATUS && role != COLUMN_DELETED;
		Oid type;

		if (kind->columns[role] == NULL)
			continue;
		type = column_type(kind, kind->columns[role]);
		if (!OidIsValid(type))
			return psprintf("\"%s_column\" names \"%s\", which is not a column of %s",
							role_names[role], kind->columns[role], kind->relation);
		kind->types[role] = is_key ? key_type(type) : getBaseType(type);
		if (!OidIsValid(kind->types[role]))
			return psprintf("\"%s_column\" is of type %s, and not an integer, text or uuid",
							role_names[role], format_type_be(type));
	}
	foreach (cell, kind->extra_columns)
		if (!OidIsValid(column_type(kind, lfirst(cell))))
			return psprintf("\"columns\" names \"%s\", which is not a column of %s",
							(char *) lfirst(cell), kind->relation);
	return NULL;
}

static void *
load_kind(const char *name)
{
	static Statement find = {
		"SELECT permission, relation, to_regclass(relation)::oid, shipped, id_column, label_column,"
		"  organization_column, partner_column, site_column, status_column, deleted_column,"
		"  owner_column, parent_column, columns, url, parent_kind "
		"FROM wisp_private.kind WHERE name = $1",
		STATEMENT_CURRENT};
	Rows *row = sql_row(&find, value_text(name));
	const char *parent;
	Kind *kind;

	if (row == NULL)
		return NULL;
	kind = palloc0(sizeof(Kind));
	kind->name = name;
	kind->permission = row_text(row);
	kind->relation = row_text(row);
	kind->relation_oid = DatumGetObjectId(row_datum(row));
	kind->is_built_in = row_bool(row);
	for (ColumnRole role = 0; role < COLUMN_ROLES; role++)
		kind->columns[role] = row_text(row);
	kind->extra_columns = row_texts(row);
	kind->url = row_text(row);
	if ((parent = row_text(row)) != NULL)
		kind->parent = kind_get(parent);

	cache_watch(kind->relation_oid);
	if (!OidIsValid(kind->relation_oid))
		kind->problem = psprintf("table %s is gone", kind->relation);
	else if (parent != NULL && (kind->parent == NULL || kind->parent->problem != NULL))
		kind->problem = psprintf("its parent \"%s\" cannot be used", parent);
	else if ((kind->problem = kind_resolve_columns(kind)) == NULL)
		kind->queries = record_queries(kind);
	return kind;
}

const Kind *
kind_get(const char *name)
{
	static Cache cache = {load_kind};

	return cache_get(&cache, name);
}

const Kind *
kind_holder(const Kind *kind, ColumnRole role, int *depth)
{
	for (*depth = 0; kind != NULL && kind->columns[role] == NULL; kind = kind->parent)
		(*depth)++;
	return kind;
}
