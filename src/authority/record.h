/*
 * Reading the records of a kind. All of this runs inside a sandbox, whose authority decides what
 * there is to find.
 */
#ifndef WISP_RECORD_H
#define WISP_RECORD_H

#include "authority/kind.h"
#include "authority/reach.h"

typedef struct Record
{
	const char *kind;
	const char *id; /* as the table spells it */
	const char *label;
	Place place; /* no organization for a record of the partner's own */
} Record;

typedef struct RecordFilter
{
	const char *query;
	const char *status;
	const char *organization;
	int max_count;
} RecordFilter;

/* The one in the list with this kind and id, or NULL. This needs no sandbox. */
extern Record *records_find(const List *records, const char *kind, const char *id);

extern struct KindQueries *record_queries(const Kind *kind);

/* These give NULL for a record that is missing, deleted or hidden. */
extern Record *record_locate(const Kind *kind, const char *id);
extern Jsonb *record_get(const Kind *kind, const char *id);

/* {"records": [...], "more": whether the limit cut it short} */
extern Jsonb *record_list(const Kind *kind, const RecordFilter *filter);

#endif
