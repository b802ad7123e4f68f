/*
 * Putting a reach into its canonical form, within its limits.
 *
 * Every way of making a reach passes the same checks, so whatever is stored can be dumped and
 * restored. The searches here are linear, which MAX_REACH_PERMISSIONS keeps cheap.
 */
#include "base/wisp.h"

#include "miscadmin.h"

#include "authority/reach_internal.h"

typedef struct PoolItem
{
	const PlaceSet *const *sources;
	int count;
	const PlaceSet *result;
} PoolItem;

void
reach_check_bytes(Size bytes)
{
	if (bytes > MAX_REACH_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a reach cannot be larger than %d MiB", MAX_REACH_BYTES / (1024 * 1024)),
				errdetail("Each different list of places is stored in full."),
				errhint("Give more permissions the same places, or use \"all\"."));
}

void
reach_check_permissions(int count)
{
	if (count > MAX_REACH_PERMISSIONS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a reach cannot name more than %d permissions", MAX_REACH_PERMISSIONS));
}

/* The field is NULL when no single one is at fault. */
void
reach_check_organizations(int count, const char *field)
{
	if (count > MAX_REACH_ORGANIZATIONS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a reach cannot name more than %d organizations", MAX_REACH_ORGANIZATIONS),
				field != NULL ? errdetail("\"%s\" names %d.", field, count) : 0);
}

PlacePool
pool_create(Combine combine, int max_calls)
{
	return (PlacePool){.combine = combine, .items = palloc(max_calls * sizeof(PoolItem))};
}

static const PlaceSet *
pool_find(const PlacePool *pool, const PlaceSet *set)
{
	for (int i = 0; i < pool->count; i++)
		if (pool->items[i].result == set)
			return set;
	for (int i = 0; i < pool->count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (places_equal(pool->items[i].result, set))
			return pool->items[i].result;
	}
	return NULL;
}

const PlaceSet *
pool_combine(PlacePool *pool, const PlaceSet *const *sources, int count)
{
	const PlaceSet *result;
	const PlaceSet *kept;

	for (int i = 0; i < pool->count; i++)
	{
		const PoolItem *item = &pool->items[i];

		if (item->count == count && memcmp(item->sources, sources, count * sizeof(PlaceSet *)) == 0)
			return item->result;
	}

	result = pool->combine(sources, count);
	kept = pool_find(pool, result);
	if (kept == NULL)
	{
		kept = result;
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): combining never gives NULL */
		pool->bytes += result->size;
		reach_check_bytes(pool->bytes);
	}
	else if (places_are_new(result, sources, count))
		pfree(unconstify(PlaceSet *, result));
	pool->items[pool->count++] = (PoolItem){sources, count, kept};
	return kept;
}

/* "*" sorts before every other character of a permission, so wider patterns come first. */
const PlaceSet *
rules_inherited(const Rule *rules, int count, const char *permission)
{
	size_t prefix = strcspn(permission, ":") + 1;

	for (int i = count - 1; i >= 0 && strncmp(rules[i].permission, permission, prefix) == 0; i--)
		if (rules[i].permission[prefix] == '*')
			return rules[i].places;
	return count > 0 && rules[0].permission[0] == '*' ? rules[0].places : &places_none;
}

static int
drop_inherited(Rule *rules, int count)
{
	int kept = 0;

	for (int i = 0; i < count; i++)
		if (!places_equal(rules[i].places, rules_inherited(rules, kept, rules[i].permission)))
			rules[kept++] = rules[i];
	return kept;
}

static int
first_use(const Rule *rules, int index)
{
	int first = 0;

	while (rules[first].places != rules[index].places)
		first++;
	return first;
}

/* For when the sets are over the limit together, but may name the same organizations. */
static void
check_distinct_organizations(const Rule *rules, int count)
{
	const PlaceSet **sets = palloc(count * sizeof(PlaceSet *));
	const PlaceSet *named;
	int set_count = 0;

	for (int i = 0; i < count; i++)
		if (first_use(rules, i) == i && !places_are_all(rules[i].places))
			sets[set_count++] = rules[i].places;
	named = places_union(sets, set_count);
	reach_check_organizations(named->count, NULL);
	if (places_are_new(named, sets, set_count))
		pfree(unconstify(PlaceSet *, named));
	pfree(sets);
}

const Reach *
reach_pack(Rule *rules, int count)
{
	Size next_name;
	Size next_set;
	Size set_bytes = 0;
	int64 organizations = 0;
	Reach *reach;

	count = drop_inherited(rules, count);
	reach_check_permissions(count);

	next_set = next_name = sizeof(Reach) + count * sizeof(StoredRule);
	for (int i = 0; i < count; i++)
	{
		next_set += strlen(rules[i].permission) + 1;
		if (first_use(rules, i) < i)
			continue;
		set_bytes += rules[i].places->size;
		organizations += Max(rules[i].places->count, 0);
	}
	next_set = INTALIGN(next_set);
	reach_check_bytes(next_set + set_bytes);
	if (organizations > MAX_REACH_ORGANIZATIONS)
		check_distinct_organizations(rules, count);

	reach = palloc(next_set + set_bytes);
	memset(reach, 0, next_set);
	SET_VARSIZE(reach, next_set + set_bytes);
	reach->count = count;
	for (int i = 0; i < count; i++)
	{
		Size length = strlen(rules[i].permission) + 1;
		int first = first_use(rules, i);

		reach->rules[i].permission = (uint32) next_name;
		memcpy((char *) reach + next_name, rules[i].permission, length);
		next_name += length;
		reach->rules[i].places = first < i ? reach->rules[first].places : (uint32) next_set;
		if (first < i)
			continue;
		memcpy((char *) reach + next_set, rules[i].places, rules[i].places->size);
		next_set += rules[i].places->size;
	}
	return reach;
}
