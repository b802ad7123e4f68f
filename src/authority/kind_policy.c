/*
 * The DDL that guards a kind's table: restrictive policies for wisp_agent alone, and the
 * privileges that it needs to read the named columns.
 */
#include "base/wisp.h"

#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "authority/kind.h"
#include "base/compat.h"
#include "base/roles.h"

static const char *const policy_names[] = {"wisp_select", "wisp_insert", "wisp_update",
										   "wisp_delete"};

/* A column, as the policy names it, and a NULL of its type. */
typedef struct Column
{
	const char *name;
	const char *type;
} Column;

static Column
column_of(const Kind *kind, const char *table, ColumnRole role)
{
	if (kind->columns[role] == NULL)
		return (Column){0};
	return (Column){psprintf("%s.%s", table, kind_column(kind, role)),
					format_type_be_qualified(kind->types[role])};
}

/* site_plan.c says what the outer function is for. */
static void
append_place_condition(StringInfo sql, Column id, Column organization, Column site,
					   const char *permission)
{
	const char *ids =
		psprintf("wisp.reachable_organizations(NULL::%s, %s", organization.type, permission);

	appendStringInfo(sql, " AND %s = ANY ((SELECT %s, %s))::%s[])", organization.name, ids,
					 site.name == NULL ? "true" : "false", organization.type);
	if (site.name != NULL)
		appendStringInfo(
			sql,
			" AND wisp.reachable_site((SELECT wisp.reachable_without_sites(%s))"
			" OR (%s, %s) IN (SELECT * FROM wisp.reachable_sites(NULL::%s, NULL::%s, %s))"
			" OR %s IN (SELECT unnest(%s, true))), %s, %s::%s, %s::%s)",
			permission, organization.name, site.name, organization.type, site.type, permission,
			organization.name, ids, permission, id.name, id.type, site.name, site.type);
}

/* The permission is a literal. A site column of a descendant takes the place of this kind's. */
static const char *
condition_sql(const Kind *kind, const char *table, Column site, const char *permission)
{
	Column partner = column_of(kind, table, COLUMN_PARTNER);
	Column owner = column_of(kind, table, COLUMN_OWNER);
	Column organization = column_of(kind, table, COLUMN_ORGANIZATION);
	StringInfoData sql;

	if (site.name == NULL)
		site = column_of(kind, table, COLUMN_SITE);

	initStringInfo(&sql);
	if (partner.name != NULL)
		appendStringInfo(&sql, " AND %s = (SELECT wisp.reachable_partner(NULL::%s))", partner.name,
						 partner.type);
	if (owner.name != NULL)
		appendStringInfo(&sql, " AND %s = (SELECT wisp.reachable_owner(NULL::%s))", owner.name,
						 owner.type);
	if (organization.name != NULL)
		append_place_condition(&sql, column_of(kind, table, COLUMN_ID), organization, site,
							   permission);
	if (kind->parent != NULL)
		appendStringInfo(&sql, " AND EXISTS (SELECT FROM %s WHERE %s = %s AND %s)",
						 kind->parent->relation,
						 column_of(kind->parent, kind->parent->relation, COLUMN_ID).name,
						 column_of(kind, table, COLUMN_PARENT).name,
						 condition_sql(kind->parent, kind->parent->relation, site, permission));
	return sql.data + strlen(" AND ");
}

/* Those that the kind names and its table still has; NULL if there are none. */
static const char *
readable_columns(const Kind *kind)
{
	List *names = list_copy(kind->extra_columns);
	StringInfoData list;
	ListCell *cell;

	for (ColumnRole role = 0; role < COLUMN_ROLES; role++)
		if (kind->columns[role] != NULL)
			names = lappend(names, (char *) kind->columns[role]);
	initStringInfo(&list);
	foreach (cell, names)
		if (get_attnum(kind->relation_oid, lfirst(cell)) > 0)
			appendStringInfo(&list, ", %s", quote_identifier(lfirst(cell)));
	return list.len > 0 ? list.data + strlen(", ") : NULL;
}

typedef struct Policies
{
	bool is_enabled;
	bool admits_agent; /* some permissive policy applies to it */
	List *names;
} Policies;

static Policies
read_policies(const Kind *kind)
{
	static Statement find = {
		"SELECT relrowsecurity, EXISTS ("
		"    SELECT FROM pg_policy"
		"  WHERE polrelid = $1 AND polpermissive AND polroles && ARRAY[0::oid, $2]),"
		"  ARRAY(SELECT polname::text FROM pg_policy WHERE polrelid = $1) "
		"FROM pg_class WHERE oid = $1"};
	Rows *row = sql_row(&find, value_oid(kind->relation_oid), value_oid(roles_agent()));
	Policies policies;

	policies.is_enabled = row_bool(row);
	policies.admits_agent = row_bool(row);
	policies.names = row_texts(row);
	return policies;
}

static void
drop_policies(const Kind *kind, const Policies *policies)
{
	for (size_t i = 0; i < lengthof(policy_names); i++)
		if (list_member_text(policies->names, policy_names[i]))
			sql_utility("DROP POLICY %s ON %s", policy_names[i], kind->relation);
}

void
kind_open_schema(Oid schema)
{
	const char *name = quote_identifier(get_namespace_name(schema));

	if (may_use_schema(schema, roles_agent()))
		return;
	if (owns_schema(schema, GetUserId()))
		sql_utility("GRANT USAGE ON SCHEMA %s TO wisp_agent", name);
	else
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("role \"wisp_agent\" cannot use schema %s", name),
			errhint("Have the schema's owner run GRANT USAGE ON SCHEMA %s TO wisp_agent.", name));
}

void
kind_guard_table(const Kind *kind, bool may_enable_row_security)
{
	const char *table = kind->relation;
	const char *readable =
		condition_sql(kind, table, (Column){0}, quote_literal_cstr(kind->permission));
	const char *writable = condition_sql(kind, table, (Column){0}, "NULL");
	Policies policies = read_policies(kind);

	if (!policies.is_enabled && !may_enable_row_security)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("row security is not enabled on table %s", table),
			errdetail("Enabling it changes the table for its other users, except the owner: COPY "
					  "FROM is refused, pg_dump needs --enable-row-security,"
					  "  and the planner uses fewer statistics."),
			errhint("Pass enable_row_security => true. Other users will still see every row."));

	/* Restrictive policies alone admit nobody. */
	if (!policies.is_enabled)
	{
		sql_utility("ALTER TABLE %s ENABLE ROW LEVEL SECURITY", table);
		if (!list_member_text(policies.names, "wisp_others"))
			sql_utility("CREATE POLICY wisp_others ON %s USING (true)", table);
	}
	else if (!policies.admits_agent)
		sql_utility("CREATE POLICY wisp_admit ON %s TO wisp_agent USING (true)", table);

	drop_policies(kind, &policies);
	sql_utility(
		"CREATE POLICY wisp_select ON %s AS RESTRICTIVE FOR SELECT TO wisp_agent USING (%s)", table,
		readable);
	sql_utility(
		"CREATE POLICY wisp_insert ON %s AS RESTRICTIVE FOR INSERT TO wisp_agent WITH CHECK (%s)",
		table, writable);
	sql_utility(
		"CREATE POLICY wisp_update ON %s AS RESTRICTIVE FOR UPDATE TO wisp_agent USING (%s) WITH CHECK (%s)",
		table, writable, writable);
	sql_utility(
		"CREATE POLICY wisp_delete ON %s AS RESTRICTIVE FOR DELETE TO wisp_agent USING (%s)", table,
		writable);

	kind_open_schema(get_rel_namespace(kind->relation_oid));
	sql_utility("GRANT SELECT (%s) ON %s TO wisp_agent", readable_columns(kind), table);
}

void
kind_hide_columns(const Kind *kind)
{
	const char *columns = readable_columns(kind);

	if (columns != NULL)
		sql_utility("REVOKE SELECT (%s) ON %s FROM wisp_agent", columns, kind->relation);
}

/* Row security stays enabled: the application may have come to rely on it. */
void
kind_unguard_table(const Kind *kind)
{
	Policies policies;

	if (!OidIsValid(kind->relation_oid))
		return;
	if (!owns_relation(kind->relation_oid, GetUserId()))
		aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_TABLE, get_rel_name(kind->relation_oid));
	policies = read_policies(kind);
	sql_utility("REVOKE ALL ON %s FROM wisp_agent", kind->relation);
	drop_policies(kind, &policies);
	if (list_member_text(policies.names, "wisp_admit"))
		sql_utility("DROP POLICY wisp_admit ON %s", kind->relation);
}
