/*
 * Registering and dropping kinds, and allowing other tables.
 *
 * These functions start out as their caller, who must own the table and runs the DDL. So
 * wisp_admin gains no privilege by them.
 */
#include "base/wisp.h"

#include "catalog/namespace.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "authority/directory.h"
#include "authority/identity.h"
#include "authority/key.h"
#include "authority/kind.h"
#include "base/argument.h"
#include "base/cache.h"
#include "base/compat.h"
#include "base/definition.h"
#include "base/hook.h"
#include "base/text.h"
#include "worker/ddl.h"

/* "list_" and the name must fit in a tool's name. */
#define MAX_KIND_NAME_BYTES 59

/* register_kind()'s arguments. */
enum
{
	ARG_NAME,
	ARG_RELATION,
	ARG_ID_COLUMN,
	ARG_LABEL_COLUMN,
	ARG_PERMISSION,
	ARG_ORGANIZATION_COLUMN,
	ARG_PARENT_KIND = ARG_ORGANIZATION_COLUMN + COLUMN_PARENT - COLUMN_ORGANIZATION,
	ARG_PARENT_COLUMN,
	ARG_URL,
	ARG_COLUMNS,
	ARG_ENABLE_ROW_SECURITY,
};

typedef void (*DroppedFunction)(const char *name);

static Hook(DroppedFunction) dropped_hook;

void
kind_on_dropped(DroppedFunction function)
{
	hook_add(dropped_hook, function);
}

/* Its qualified name, once we know that the caller owns it. */
static const char *
owned_relation(Oid relation)
{
	const char *name = get_rel_name(relation);

	if (name == NULL || isAnyTempNamespace(get_rel_namespace(relation)))
		report_invalid("\"relation\" must be a permanent table");
	if (!owns_relation(relation, GetUserId()))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, name);
	return quote_qualified_identifier(get_namespace_name(get_rel_namespace(relation)), name);
}

/* A column may be given as the catalog has it, or as SQL would write it. */
static char *
column_named(Oid relation, const char *given)
{
	char *name = given != NULL ? text_trim(given) : NULL;
	List *parts;

	if (name != NULL && get_attnum(relation, name) <= 0 &&
		SplitIdentifierString(pstrdup(name), '.', &parts) && list_length(parts) == 1 &&
		get_attnum(relation, linitial(parts)) > 0)
		return linitial(parts);
	return name;
}

static Kind *
read_kind(FunctionCallInfo fcinfo)
{
	Kind *kind = palloc0(sizeof(Kind));
	const char *problem;
	ListCell *cell;

	arguments_require(fcinfo, ARG_PERMISSION + 1);
	kind->name = argument_name(fcinfo, ARG_NAME);
	kind->relation_oid = PG_GETARG_OID(ARG_RELATION);
	kind->relation = owned_relation(kind->relation_oid);
	kind->permission = permission_parse(argument_text(fcinfo, ARG_PERMISSION), "permission");
	kind->url = argument_text(fcinfo, ARG_URL);
	for (ColumnRole role = 0; role < COLUMN_ROLES; role++)
	{
		int n = role < COLUMN_ORGANIZATION ? ARG_ID_COLUMN + role
				: role < COLUMN_PARENT     ? ARG_ORGANIZATION_COLUMN + role - COLUMN_ORGANIZATION
										   : ARG_PARENT_COLUMN;

		kind->columns[role] = column_named(kind->relation_oid, argument_text(fcinfo, n));
	}
	foreach (cell, argument_texts(fcinfo, ARG_COLUMNS))
		kind->extra_columns =
			lappend(kind->extra_columns, column_named(kind->relation_oid, lfirst(cell)));

	if (strlen(kind->name) > MAX_KIND_NAME_BYTES)
		report_invalid("\"name\" is longer than %d bytes", MAX_KIND_NAME_BYTES);
	if (get_rel_relkind(kind->relation_oid) != RELKIND_RELATION &&
		get_rel_relkind(kind->relation_oid) != RELKIND_PARTITIONED_TABLE)
		report_invalid("\"relation\" must be a table, since row security guards nothing else");
	if (PG_ARGISNULL(ARG_PARENT_KIND) != PG_ARGISNULL(ARG_PARENT_COLUMN))
		report_invalid("\"parent_kind\" and \"parent_column\" go together");
	if (PG_ARGISNULL(ARG_PARENT_KIND) && PG_ARGISNULL(ARG_ORGANIZATION_COLUMN))
		report_invalid("a kind needs an \"organization_column\" or a \"parent_kind\"");
	if ((problem = kind_resolve_columns(kind)) != NULL)
		report_invalid("%s", problem);
	return kind;
}

/* Whether an index makes the id unique: by itself, or else together with this column. */
static bool
has_unique_id(const Kind *kind, ColumnRole within)
{
	static Statement find = {
		"SELECT FROM pg_index "
		"WHERE indrelid = $1 AND indisunique AND indisvalid AND indpred IS NULL"
		"  AND (indkey::int2[])[:indnkeyatts - 1]::int[] <@ ARRAY[$2, $3]"};

	if (kind->columns[within] == NULL)
		within = COLUMN_ID;
	return sql_run(&find, value_oid(kind->relation_oid),
				   value_int(get_attnum(kind->relation_oid, kind->columns[COLUMN_ID])),
				   value_int(get_attnum(kind->relation_oid, kind->columns[within])))
			   ->count > 0;
}

static void
check_parent(const Kind *kind, const char *name)
{
	const Kind *parent = kind->parent;

	if (parent == NULL)
		report_not_found("kind", name);
	if (parent->is_built_in)
		report_invalid("\"parent_kind\" cannot be the built-in kind \"%s\"", name);
	if (parent->problem != NULL)
		report_invalid("kind \"%s\" must be registered again: %s", name, parent->problem);
	for (const Kind *ancestor = parent; ancestor != NULL; ancestor = ancestor->parent)
		if (strcmp(ancestor->name, kind->name) == 0)
			report_invalid("kind \"%s\" cannot be its own ancestor", kind->name);

	if (!key_types_match(kind->types[COLUMN_PARENT], parent->types[COLUMN_ID]))
		report_invalid("\"parent_column\" is of type %s, and the id of kind \"%s\" is of type %s",
					   format_type_be(kind->types[COLUMN_PARENT]), name,
					   format_type_be(parent->types[COLUMN_ID]));

	/* Otherwise a row would belong to every partner that has a parent with that id. */
	if (kind->columns[COLUMN_PARTNER] == NULL && parent->columns[COLUMN_PARTNER] != NULL &&
		!has_unique_id(parent, COLUMN_ID))
		report_invalid(
			"kind \"%s\" needs a \"partner_column\", since the ids of its parent are not unique across partners",
			kind->name);

	/* Or to every organization that has one. */
	if (kind->columns[COLUMN_ORGANIZATION] == NULL && !has_unique_id(parent, COLUMN_PARTNER))
		report_invalid(
			"kind \"%s\" needs an \"organization_column\", since no index makes the ids of its parent unique",
			kind->name);
}

static void
store_kind(const Kind *kind)
{
	static Statement find_rival = {
		"SELECT name FROM wisp_private.kind WHERE relation = $1 AND name <> $2",
		STATEMENT_SCANNING};
	static Statement remove = {"DELETE FROM wisp_private.kind WHERE name = $1"};
	static Statement insert = {
		"INSERT INTO wisp_private.kind (name, relation, permission, url, columns, parent_kind,"
		"  names_partner,"
		"  id_column, label_column, organization_column, partner_column, site_column,"
		"  status_column,"
		"  deleted_column, owner_column, parent_column) "
		"VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)"};
	Rows *rival = sql_row(&find_rival, value_text(kind->relation), value_text(kind->name));
	int depth;
	Value values[7 + COLUMN_ROLES] = {
		value_text(kind->name),
		value_text(kind->relation),
		value_text(kind->permission),
		value_text(kind->url),
		value_texts(kind->extra_columns),
		value_text(kind->parent != NULL ? kind->parent->name : NULL),
		value_bool(kind_holder(kind, COLUMN_PARTNER, &depth) != NULL)};

	if (rival != NULL)
		report_invalid("table %s is already kind \"%s\"", kind->relation, row_text(rival));
	for (ColumnRole role = 0; role < COLUMN_ROLES; role++)
		values[7 + role] = value_text(kind->columns[role]);
	sql_run(&remove, values[0]);
	sql_execute(&insert, values, lengthof(values));
	cache_invalidate();
}

static List *
children_of(const char *name)
{
	static Statement find = {
		"SELECT ARRAY(SELECT name FROM wisp_private.kind WHERE parent_kind = $1)",
		STATEMENT_SCANNING};

	return row_texts(sql_row(&find, value_text(name)));
}

/* The policies of a kind's descendants spell out its columns. Returns it and all of them. */
static List *
store_family(const Kind *kind)
{
	List *family = list_make1((Kind *) kind);
	ListCell *cell;

	store_kind(kind);
	foreach (cell, children_of(kind->name))
	{
		const Kind *child = kind_get(lfirst(cell));

		if (child->problem != NULL)
			continue;
		check_parent(child, kind->name);
		family = list_concat(family, store_family(child));
	}
	return family;
}

static const Kind *
lock_kind(const char *name)
{
	const Kind *kind;

	definition_lock("kind");
	kind = kind_get(name);
	if (kind != NULL && kind->is_built_in)
		report_invalid("kind \"%s\" is built in", name);
	return kind;
}

SQL_FUNCTION(wisp_register_kind)
{
	const Kind *former;
	List *family;
	Caller caller;
	Kind *kind;
	ListCell *cell;

	identity_refuse_in_tool();
	kind = read_kind(fcinfo);

	caller = sql_become_owner();
	former = lock_kind(kind->name);
	if (!PG_ARGISNULL(ARG_PARENT_KIND))
	{
		kind->parent = kind_get(argument_keyword(fcinfo, ARG_PARENT_KIND));
		check_parent(kind, argument_keyword(fcinfo, ARG_PARENT_KIND));
	}
	family = store_family(kind);
	directory_follow_kinds();
	sql_become_caller(caller);

	if (former != NULL && former->relation_oid != kind->relation_oid)
		kind_unguard_table(former);
	else if (former != NULL)
		kind_hide_columns(former);
	foreach (cell, family)
		kind_guard_table(lfirst(cell),
						 lfirst(cell) == kind && argument_flag(fcinfo, ARG_ENABLE_ROW_SECURITY));
	PG_RETURN_TEXT_P(cstring_to_text(kind->name));
}

SQL_FUNCTION(wisp_drop_kind)
{
	const Kind *kind;
	List *children;
	Caller caller;

	identity_refuse_in_tool();
	arguments_require(fcinfo, 1);
	caller = sql_become_owner();
	if ((kind = lock_kind(argument_keyword(fcinfo, 0))) != NULL)
	{
		if ((children = children_of(kind->name)) != NIL)
			ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
					errmsg("cannot drop kind \"%s\", which is the parent of \"%s\"", kind->name,
						   (char *) linitial(children)));
		definition_drop("kind", kind->name);
		directory_follow_kinds();
		hook_call(dropped_hook, kind->name);
	}
	sql_become_caller(caller);
	if (kind != NULL)
		kind_unguard_table(kind);
	PG_RETURN_BOOL(kind != NULL);
}

static bool
change_allowed_tables(FunctionCallInfo fcinfo, Statement *change)
{
	const char *relation;
	Caller caller;
	int count;

	identity_refuse_in_tool();
	arguments_require(fcinfo, 1);
	relation = owned_relation(PG_GETARG_OID(0));
	caller = sql_become_owner();
	count = sql_run(change, value_text(relation))->count;
	cache_invalidate();
	sql_become_caller(caller);
	return count > 0;
}

SQL_FUNCTION(wisp_allow_table)
{
	static Statement insert = {
		"INSERT INTO wisp_private.allowed_table VALUES ($1) ON CONFLICT DO NOTHING"};

	change_allowed_tables(fcinfo, &insert);
	kind_open_schema(get_rel_namespace(PG_GETARG_OID(0)));
	PG_RETURN_BOOL(true);
}

SQL_FUNCTION(wisp_disallow_table)
{
	static Statement remove = {"DELETE FROM wisp_private.allowed_table WHERE relation = $1"};

	PG_RETURN_BOOL(change_allowed_tables(fcinfo, &remove));
}

/* The policies go with the extension, and the privileges would stay. */
static void
close_tables(void)
{
	static Statement find = {"SELECT relation FROM wisp_private.kind "
							 "WHERE NOT shipped AND to_regclass(relation) IS NOT NULL",
							 STATEMENT_SCANNING};
	Rows *rows = sql_run(&find);

	while (rows_next(rows))
		sql_utility("REVOKE ALL ON %s FROM wisp_agent", row_text(rows));
}

void
kind_init(void)
{
	ddl_on_drop_extension(close_tables);
}
