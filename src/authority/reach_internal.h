/*
 * The stored form of a reach, for the files that implement it.
 *
 * A reach maps permission patterns to sets of places. Three rules make the form canonical:
 *
 * - A pattern's set includes the sets of its wider patterns ("r:v", then "r:*", then "*"), so the
 *   narrowest pattern that matches has the whole answer.
 * - A pattern is left out when the wider one has the same set.
 * - Names are in byte order, equal sets are stored once in order of first use, and padding is zero.
 *
 * There is always one more permission, organization and site, so no list ever amounts to "all".
 */
#ifndef WISP_REACH_INTERNAL_H
#define WISP_REACH_INTERNAL_H

#include "authority/reach.h"

#define MAX_PERMISSION_BYTES 128
#define MAX_REACH_PERMISSIONS 1000
#define MAX_REACH_BYTES (64 * 1024 * 1024)

/* Offsets from the start of the set. */
typedef struct StoredMember
{
	uint32 name;
	uint32 within; /* 0 for the whole member */
} StoredMember;

/*
 * Organizations, each with a nested set of its sites; a site is always whole. The members are
 * followed by the nested sets, which are never empty, and then by the names.
 */
typedef struct PlaceSet
{
	uint32 size;
	int32 count; /* -1 for all */
	StoredMember members[FLEXIBLE_ARRAY_MEMBER];
} PlaceSet;

/* Offsets from the start of the reach. */
typedef struct StoredRule
{
	uint32 permission;
	uint32 places;
} StoredRule;

/* The rules are followed by their permissions, and then by the sets. */
struct Reach
{
	int32 vl_len_;
	int32 count;
	StoredRule rules[FLEXIBLE_ARRAY_MEMBER];
};

typedef struct Member
{
	const char *name;
	const PlaceSet *within;
	bool owned; /* whoever packs this member frees "within" */
} Member;

typedef struct Rule
{
	const char *permission;
	const PlaceSet *places;
} Rule;

extern const PlaceSet places_all;
extern const PlaceSet places_none;

static inline bool
places_are_all(const PlaceSet *set)
{
	return set->count < 0;
}

static inline bool
places_equal(const PlaceSet *a, const PlaceSet *b)
{
	return a == b || (a->size == b->size && memcmp(a, b, a->size) == 0);
}

static inline const char *
places_name(const PlaceSet *set, int index)
{
	return (const char *) set + set->members[index].name;
}

static inline const PlaceSet *
places_within(const PlaceSet *set, int index)
{
	uint32 offset = set->members[index].within;

	return offset == 0 ? &places_all : (const PlaceSet *) ((const char *) set + offset);
}

static inline Rule
reach_rule(const Reach *reach, int index)
{
	const char *start = (const char *) reach;

	return (Rule){start + reach->rules[index].permission,
				  (const PlaceSet *) (start + reach->rules[index].places)};
}

/* reach_places.c */

/* Returns one of the sources, one of the two constants, or a newly allocated set. */
typedef const PlaceSet *(*Combine)(const PlaceSet *const *sources, int count);

extern const PlaceSet *places_union(const PlaceSet *const *sources, int count);
extern const PlaceSet *places_intersect(const PlaceSet *const *sources, int count);

/* The least that must be added to what the other sources share to make up the first. */
extern const PlaceSet *places_surplus(const PlaceSet *const *sources, int count);

/* Whether a Combine allocated its result. */
extern bool places_are_new(const PlaceSet *result, const PlaceSet *const *sources, int count);

/* The members may repeat, be empty and come in any order. The array is overwritten. */
extern const PlaceSet *places_collect(Member *members, int count);

/* What the set has within one name. */
extern const PlaceSet *places_find(const PlaceSet *set, const char *name);
extern bool places_contain(const PlaceSet *whole, const PlaceSet *part);

/* reach_build.c */

/*
 * Combines each list of sources once, and keeps one copy of each result, so that permissions which
 * share their places also share the work. Equal results are equal pointers.
 */
typedef struct PlacePool
{
	Combine combine;
	struct PoolItem *items;
	int count;
	Size bytes;
} PlacePool;

extern PlacePool pool_create(Combine combine, int max_calls);

/* The sources must last as long as the pool. */
extern const PlaceSet *pool_combine(PlacePool *pool, const PlaceSet *const *sources, int count);

/* The set that a pattern gets from the rules that sort before it. */
extern const PlaceSet *rules_inherited(const Rule *rules, int count, const char *permission);

/*
 * The rules must be in order, include their wider patterns' places, and share equal sets by
 * pointer. The array is overwritten.
 */
extern const Reach *reach_pack(Rule *rules, int count);

extern void reach_check_bytes(Size bytes);
extern void reach_check_permissions(int count);
extern void reach_check_organizations(int count, const char *field);

/* reach.c */

extern const PlaceSet *reach_lookup(const Reach *reach, const char *permission);

#endif
