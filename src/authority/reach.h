/*
 * A reach: a set of (permission, organization, site).
 *
 * Values are flat varlenas in one canonical form, so equal sets are equal bytes. No function
 * changes its arguments, and a result may be one of them. Permissions are spelled as
 * permission_parse() returns them. Any function that makes a reach fails past docs/reach.md's
 * limits.
 */
#ifndef WISP_REACH_H
#define WISP_REACH_H

#include "utils/jsonb.h"

typedef struct Reach Reach;

#define DatumGetReach(datum) ((const Reach *) PG_DETOAST_DATUM(datum))
#define PG_GETARG_REACH(n) DatumGetReach(PG_GETARG_DATUM(n))

/* Where a record is. With no site, it takes the whole organization to reach it. */
typedef struct Place
{
	const char *organization;
	const char *site;
} Place;

/* The clean spelling of "resource:verb", "resource:*" or "*"; errors name the field. */
extern char *permission_parse(const char *permission, const char *field);

/* Errors name the faulty part, starting from this field. */
extern const Reach *reach_from_json(const JsonbValue *json, const char *field);
extern Jsonb *reach_to_json(const Reach *reach);

extern const Reach *reach_empty(void);

/*
 * One permission over these places, which may repeat and come in any order. Each must have an
 * organization. Ids go through text_host_id(), and a blank site counts as none.
 */
extern const Reach *reach_of_places(const char *permission, const Place *places, int count);

/* One permission over every place that the reach has for another. */
extern const Reach *reach_rename(const Reach *reach, const char *from, const char *to);

extern const Reach *reach_intersect(const Reach *a, const Reach *b);
extern const Reach *reach_union(const Reach *a, const Reach *b);
extern bool reach_contains(const Reach *whole, const Reach *part);
extern bool reach_equal(const Reach *a, const Reach *b);
extern bool reach_is_empty(const Reach *reach);

/*
 * These take logarithmic time and allocate nothing, so ids must already be clean. A wildcard asks
 * for every permission that it stands for. A place with no organization is never allowed.
 */
extern bool reach_allows(const Reach *reach, const char *permission, Place place);
extern bool reach_allows_somewhere(const Reach *reach, const char *permission);

/* The organizations that a reach has for one permission, in byte order. */
typedef struct ReachPlaces
{
	bool everywhere; /* then count is 0 */
	int count;
	const void *set;
} ReachPlaces;

extern ReachPlaces reach_places(const Reach *reach, const char *permission);
extern const char *reach_organization(ReachPlaces places, int index);

/* 0 when the whole organization is reached. */
extern int reach_site_count(ReachPlaces places, int index);
extern const char *reach_site(ReachPlaces places, int index, int site_index);

#endif
