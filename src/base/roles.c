/*
 * The extension's roles, and what else CREATE EXTENSION needs of a database.
 */
#include "base/wisp.h"

#include "catalog/pg_authid.h"
#include "mb/pg_wchar.h"
#include "utils/acl.h"
#include "utils/catcache.h"
#include "utils/syscache.h"

#include "base/roles.h"
#include "base/sql.h"

static const char *const role_names[] = {"wisp_admin",    "wisp_app",     "wisp_executor",
										 "wisp_listener", "wisp_monitor", "wisp_agent"};

static bool
belongs_to_a_role(Oid role)
{
	CatCList *memberships = SearchSysCacheList1(AUTHMEMMEMROLE, ObjectIdGetDatum(role));
	bool belongs = memberships->n_members > 0;

	ReleaseSysCacheList(memberships);
	return belongs;
}

Oid
roles_agent(void)
{
	Oid agent = get_role_oid("wisp_agent", false);
	HeapTuple tuple = SearchSysCache1(AUTHOID, ObjectIdGetDatum(agent));
	Form_pg_authid role;
	bool is_privileged;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for role %u", agent);
	role = (Form_pg_authid) GETSTRUCT(tuple);
	is_privileged = role->rolsuper || role->rolbypassrls || role->rolcreaterole ||
					role->rolcreatedb || role->rolreplication || role->rolcanlogin;
	ReleaseSysCache(tuple);

	if (is_privileged || belongs_to_a_role(agent))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("role \"wisp_agent\" is privileged"), errdetail("Tools run as this role."),
			errhint(
				"Make it NOLOGIN NOSUPERUSER NOBYPASSRLS NOCREATEROLE NOCREATEDB NOREPLICATION, and a member of no other role."));
	return agent;
}

SQL_FUNCTION(wisp_prepare_database)
{
	if (GetDatabaseEncoding() != PG_UTF8)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot use pg_wisp in a database with encoding \"%s\"",
					   GetDatabaseEncodingName()),
				errhint("Create the database with ENCODING 'UTF8'."));

	for (size_t i = 0; i < lengthof(role_names); i++)
		if (!OidIsValid(get_role_oid(role_names[i], true)))
			sql_utility("CREATE ROLE %s NOLOGIN", role_names[i]);
	roles_agent();
	PG_RETURN_BOOL(true);
}
