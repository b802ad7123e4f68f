/*
 * Differences among PostgreSQL 15 to 18. No logic elsewhere tests the version.
 */
#ifndef WISP_COMPAT_H
#define WISP_COMPAT_H

#include "access/tableam.h"
#include "catalog/pg_database.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_proc.h"
#include "executor/executor.h"
#include "utils/acl.h"
#include "utils/guc.h"

#if PG_VERSION_NUM < 150004
#error "pg_wisp needs PostgreSQL 15.4 or later"
#endif

#if PG_VERSION_NUM >= 160000

#define owns_relation(oid, role) object_ownercheck(RelationRelationId, oid, role)
#define owns_schema(oid, role) object_ownercheck(NamespaceRelationId, oid, role)
#define owns_database(oid, role) object_ownercheck(DatabaseRelationId, oid, role)
#define may_execute(oid, role)                                                                     \
	(object_aclcheck(ProcedureRelationId, oid, role, ACL_EXECUTE) == ACLCHECK_OK)
#define may_use_schema(oid, role)                                                                  \
	(object_aclcheck(NamespaceRelationId, oid, role, ACL_USAGE) == ACLCHECK_OK)
#define parse_qualified_name(name) stringToQualifiedNameList(name, NULL)

#define insert_index_entries(target, slot, estate, is_update, which)                               \
	ExecInsertIndexTuples(target, slot, estate, is_update, false, NULL, NIL,                       \
						  (which) == TU_Summarizing)

/* What ExecutorCheckPerms_hook is given: each entry has relid, requiredPerms and checkAsUser. */
typedef RTEPermissionInfo TableUse;
#define CHECK_PERMS_PARAMETERS List *range_table, List *table_uses, bool report
#define CHECK_PERMS_ARGUMENTS range_table, table_uses, report

#else

typedef bool TU_UpdateIndexes;
#define TU_All true

#define owns_relation(oid, role) pg_class_ownercheck(oid, role)
#define owns_schema(oid, role) pg_namespace_ownercheck(oid, role)
#define owns_database(oid, role) pg_database_ownercheck(oid, role)
#define may_execute(oid, role) (pg_proc_aclcheck(oid, role, ACL_EXECUTE) == ACLCHECK_OK)
#define may_use_schema(oid, role) (pg_namespace_aclcheck(oid, role, ACL_USAGE) == ACLCHECK_OK)
#define parse_qualified_name(name) stringToQualifiedNameList(name)

#define insert_index_entries(target, slot, estate, is_update, which)                               \
	ExecInsertIndexTuples(target, slot, estate, is_update, false, NULL, NIL)

typedef RangeTblEntry TableUse;
#define CHECK_PERMS_PARAMETERS List *table_uses, bool report
#define CHECK_PERMS_ARGUMENTS table_uses, report

#endif

#if PG_VERSION_NUM >= 170000
#define MY_BACKEND_NUMBER MyProcNumber
#else
#define MY_BACKEND_NUMBER (MyBackendId - 1)
#endif

#endif
