/*
 * Configuration, kept in each backend's memory until any of it changes.
 */
#ifndef WISP_CACHE_H
#define WISP_CACHE_H

#include "utils/hsearch.h"

typedef struct Cache
{
	/* Builds an entry in the current memory context, with STATEMENT_CURRENT; NULL if there is none.
	 */
	void *(*load)(const char *key);
	HTAB *entries;
	uint64 generation;
} Cache;

extern void cache_init(void);

/* The entry, good until the transaction ends; or NULL. */
extern void *cache_get(Cache *cache, const char *key);

/* Call after changing configuration. Other backends notice when the transaction commits. */
extern void cache_invalidate(void);

/*
 * For a loader whose entry depends on the definition of this relation. InvalidOid, for a name that
 * was not found, watches them all.
 */
extern void cache_watch(Oid relation);

#endif
