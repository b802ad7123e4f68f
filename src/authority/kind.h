/*
 * Record kinds: the application's tables, as things that Wisp may read and act on.
 */
#ifndef WISP_KIND_H
#define WISP_KIND_H

#include "base/sql.h"

/* In the order of register_kind()'s arguments for them. */
typedef enum ColumnRole
{
	COLUMN_ID,
	COLUMN_LABEL,
	COLUMN_ORGANIZATION,
	COLUMN_PARTNER,
	COLUMN_SITE,
	COLUMN_STATUS,
	COLUMN_DELETED,
	COLUMN_OWNER,
	COLUMN_PARENT,
	COLUMN_ROLES,
} ColumnRole;

typedef struct Kind
{
	const char *name;
	const char *permission;
	const char *relation; /* qualified and quoted */
	Oid relation_oid;
	bool is_built_in; /* its relation is a view of ours, which filters by itself */
	const char *columns[COLUMN_ROLES];
	Oid types[COLUMN_ROLES]; /* keys have the type they are compared in */
	List *extra_columns;
	const char *url;
	const struct Kind *parent;

	const char *problem; /* why it cannot be used, if its table has changed */
	struct KindQueries *queries;
} Kind;

extern void kind_init(void);

/* Good until the transaction ends; NULL if there is none. */
extern const Kind *kind_get(const char *name);

/* Fills in the types from the catalog. Returns what is wrong with the columns, or NULL. */
extern const char *kind_resolve_columns(Kind *kind);

/* The nearest of the kind and its ancestors that has this column, and how far up it is; or NULL. */
extern const Kind *kind_holder(const Kind *kind, ColumnRole role, int *depth);

static inline const char *
kind_column(const Kind *kind, ColumnRole role)
{
	return quote_identifier(kind->columns[role]);
}

/* Called after a kind has been dropped. */
extern void kind_on_dropped(void (*function)(const char *name));

/* The DDL on a kind's table, as the current user. */
extern void kind_guard_table(const Kind *kind, bool may_enable_row_security);
extern void kind_hide_columns(const Kind *kind);
extern void kind_unguard_table(const Kind *kind);

/* Gives wisp_agent USAGE on the schema, as the current user, unless it has that. */
extern void kind_open_schema(Oid schema);

#endif
