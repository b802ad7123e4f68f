/*
 * Configuration, kept in each backend's memory until any of it changes.
 *
 * A change is announced as a relcache invalidation of one marker table, which makes it
 * transactional and carries it to standbys.
 */
#include "base/wisp.h"

#include "access/xact.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "base/cache.h"
#include "base/sql.h"

#define MARKER_TABLE "origin"
#define KEY_SIZE 96

typedef struct Entry
{
	char key[KEY_SIZE];
	void *value;
} Entry;

static MemoryContext memory;
static uint64 generation;
static bool is_stale = true;
static List *watched;

static void
on_relation_change(Datum argument, Oid relation)
{
	if (!OidIsValid(relation) || list_member_oid(watched, relation) ||
		list_member_oid(watched, InvalidOid))
		is_stale = true;
}

static void
on_catalog_change(Datum argument, int catalog, uint32 hash)
{
	is_stale = true;
}

void
cache_init(void)
{
	CacheRegisterRelcacheCallback(on_relation_change, 0);
	CacheRegisterSyscacheCallback(PROCOID, on_catalog_change, 0);
	CacheRegisterSyscacheCallback(AUTHOID, on_catalog_change, 0);
	CacheRegisterSyscacheCallback(AUTHMEMROLEMEM, on_catalog_change, 0);
	CacheRegisterSyscacheCallback(NAMESPACEOID, on_catalog_change, 0);
}

static void
start_generation(void)
{
	Oid marker = sql_private_relation(MARKER_TABLE);

	/* Callers may still hold entries of the last one. */
	if (memory != NULL)
		MemoryContextSetParent(memory, TopTransactionContext);
	memory = NULL;
	watched = NIL;
	generation++;
	memory =
		AllocSetContextCreate(CacheMemoryContext, "pg_wisp configuration", ALLOCSET_SMALL_SIZES);
	cache_watch(marker);
	is_stale = false;
}

static void *
load_entry(Cache *cache, const char *key)
{
	MemoryContext own = AllocSetContextCreate(TopTransactionContext, "pg_wisp configuration entry",
											  ALLOCSET_SMALL_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(own);
	uint64 started_in = generation;
	void *value = cache->load(pstrdup(key));

	MemoryContextSwitchTo(caller);
	if (value == NULL)
		MemoryContextDelete(own);
	else if (generation == started_in)
	{
		/* Otherwise it may point into entries that go when this transaction ends. */
		((Entry *) hash_search(cache->entries, key, HASH_ENTER, NULL))->value = value;
		MemoryContextSetParent(own, memory);
	}
	return value;
}

void *
cache_get(Cache *cache, const char *key)
{
	Entry *entry;

	if (strlen(key) >= KEY_SIZE)
		return NULL;
	AcceptInvalidationMessages();
	if (is_stale)
		start_generation();
	if (cache->generation != generation)
	{
		HASHCTL control = {.keysize = KEY_SIZE, .entrysize = sizeof(Entry), .hcxt = memory};

		cache->entries = hash_create("pg_wisp configuration", 16, &control,
									 HASH_ELEM | HASH_STRINGS | HASH_CONTEXT);
		cache->generation = generation;
	}
	entry = hash_search(cache->entries, key, HASH_FIND, NULL);
	return entry != NULL ? entry->value : load_entry(cache, key);
}

void
cache_invalidate(void)
{
	CacheInvalidateRelcacheByRelid(sql_private_relation(MARKER_TABLE));
	CommandCounterIncrement();
}

void
cache_watch(Oid relation)
{
	MemoryContext caller = MemoryContextSwitchTo(memory);

	watched = list_append_unique_oid(watched, relation);
	MemoryContextSwitchTo(caller);
}
