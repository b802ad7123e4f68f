/*
 * Sets of places. Organizations and sites have the same form, so each operation handles both by
 * calling itself once.
 */
#include "base/wisp.h"

#include "miscadmin.h"

#include "authority/reach_internal.h"

typedef const PlaceSet *(*Operation)(const PlaceSet *a, const PlaceSet *b);

const PlaceSet places_all = {.size = sizeof(PlaceSet), .count = -1};
const PlaceSet places_none = {.size = sizeof(PlaceSet), .count = 0};

bool
places_are_new(const PlaceSet *result, const PlaceSet *const *sources, int count)
{
	for (int i = 0; i < count; i++)
		if (result == sources[i])
			return false;
	return result != &places_all && result != &places_none;
}

/* The members are in order, distinct and not empty. */
static const PlaceSet *
pack(const Member *members, int count)
{
	Size next_set = sizeof(PlaceSet) + count * sizeof(StoredMember);
	Size next_name = next_set;
	Size name_bytes = 0;
	Size size;
	PlaceSet *set;

	if (count == 0)
		return &places_none;
	for (int i = 0; i < count; i++)
	{
		name_bytes += strlen(members[i].name) + 1;
		if (!places_are_all(members[i].within))
			next_name += members[i].within->size;
	}
	size = INTALIGN(next_name + name_bytes);
	reach_check_bytes(size);

	set = palloc0(size);
	set->size = (uint32) size;
	set->count = count;
	for (int i = 0; i < count; i++)
	{
		const Member *member = &members[i];
		Size length = strlen(member->name) + 1;

		set->members[i].name = (uint32) next_name;
		memcpy((char *) set + next_name, member->name, length);
		next_name += length;
		if (places_are_all(member->within))
			continue;
		set->members[i].within = (uint32) next_set;
		memcpy((char *) set + next_set, member->within, member->within->size);
		next_set += member->within->size;
		if (member->owned)
			pfree(unconstify(PlaceSet *, member->within));
	}
	return set;
}

static Member
combined_member(const char *name, Operation operation, const PlaceSet *a, const PlaceSet *b)
{
	const PlaceSet *within = operation(a, b);

	return (Member){name, within, places_are_new(within, (const PlaceSet *[]){a, b}, 2)};
}

/*
 * What the set has within a name, which is not before *position; moves *position up to it. The
 * stride doubles, so a series of calls is linear at worst, and logarithmic for a few names.
 */
static const PlaceSet *
seek(const PlaceSet *set, const char *name, int *position, int stride)
{
	int low = *position;
	int high = set->count;

	if (places_are_all(set))
		return set;
	while (low < high)
	{
		int probe = low + Min(stride - 1, (high - low) / 2);
		int order = strcmp(places_name(set, probe), name);

		if (order == 0)
		{
			*position = probe + 1;
			return places_within(set, probe);
		}
		if (order > 0)
			high = probe;
		else
		{
			low = probe + 1;
			stride = Min(stride * 2, set->count);
		}
	}
	*position = low;
	return &places_none;
}

const PlaceSet *
places_find(const PlaceSet *set, const char *name)
{
	int position = 0;

	return seek(set, name, &position, set->count);
}

bool
places_contain(const PlaceSet *whole, const PlaceSet *part)
{
	int position = 0;

	if (places_are_all(whole) || places_equal(whole, part))
		return true;
	if (places_are_all(part) || part->count > whole->count)
		return false;
	for (int i = 0; i < part->count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (!places_contain(seek(whole, places_name(part, i), &position, 1),
							places_within(part, i)))
			return false;
	}
	return true;
}

/* Applies the operation to each of a's members and its counterpart in b. */
static const PlaceSet *
narrow(const PlaceSet *a, const PlaceSet *b, Operation operation)
{
	Member *members = palloc(a->count * sizeof(Member));
	const PlaceSet *result;
	int count = 0;
	int position = 0;

	for (int i = 0; i < a->count; i++)
	{
		const char *name = places_name(a, i);

		CHECK_FOR_INTERRUPTS();
		members[count] =
			combined_member(name, operation, places_within(a, i), seek(b, name, &position, 1));
		if (members[count].within->count != 0)
			count++;
	}
	result = pack(members, count);
	pfree(members);
	return result;
}

static const PlaceSet *
intersect_two(const PlaceSet *a, const PlaceSet *b)
{
	if (places_contain(b, a))
		return a;
	if (places_contain(a, b))
		return b;
	return a->count <= b->count ? narrow(a, b, intersect_two) : narrow(b, a, intersect_two);
}

/* "All but these" has no form, so what is whole stays whole unless b has all of it. */
static const PlaceSet *
subtract(const PlaceSet *a, const PlaceSet *b)
{
	if (places_contain(b, a))
		return &places_none;
	if (places_are_all(a) || b->count == 0)
		return a;
	return narrow(a, b, subtract);
}

static const PlaceSet *
union_two(const PlaceSet *a, const PlaceSet *b)
{
	Member *members;
	const PlaceSet *result;
	int count = 0;

	if (places_contain(a, b))
		return a;
	if (places_contain(b, a))
		return b;

	members = palloc((a->count + b->count) * sizeof(Member));
	for (int i = 0, j = 0; i < a->count || j < b->count;)
	{
		int order = i == a->count   ? 1
					: j == b->count ? -1
									: strcmp(places_name(a, i), places_name(b, j));

		CHECK_FOR_INTERRUPTS();
		if (order < 0)
			members[count++] = (Member){places_name(a, i), places_within(a, i)};
		else if (order > 0)
			members[count++] = (Member){places_name(b, j), places_within(b, j)};
		else
			members[count++] = combined_member(places_name(a, i), union_two, places_within(a, i),
											   places_within(b, j));
		i += order <= 0;
		j += order >= 0;
	}
	result = pack(members, count);
	pfree(members);
	return result;
}

static void
free_step(const PlaceSet *step, const PlaceSet *result, const PlaceSet *const *sources, int count)
{
	if (step != result && places_are_new(step, sources, count))
		pfree(unconstify(PlaceSet *, step));
}

/* By halves, because adding many small sets to a growing one would be quadratic. */
static const PlaceSet *
reduce(const PlaceSet *const *sources, int count, Operation operation)
{
	int half = count / 2;
	const PlaceSet *left;
	const PlaceSet *right;
	const PlaceSet *result;

	Assert(count > 0);
	if (count == 1)
		return sources[0];
	CHECK_FOR_INTERRUPTS();
	left = reduce(sources, half, operation);
	right = reduce(sources + half, count - half, operation);
	result = operation(left, right);
	free_step(left, result, sources, half);
	free_step(right, result, sources + half, count - half);
	return result;
}

const PlaceSet *
places_union(const PlaceSet *const *sources, int count)
{
	return reduce(sources, count, union_two);
}

const PlaceSet *
places_intersect(const PlaceSet *const *sources, int count)
{
	return reduce(sources, count, intersect_two);
}

const PlaceSet *
places_surplus(const PlaceSet *const *sources, int count)
{
	const PlaceSet *shared = places_intersect(sources + 1, count - 1);
	const PlaceSet *result = subtract(sources[0], shared);

	free_step(shared, result, sources, count);
	return result;
}

static int
compare_members(const void *a, const void *b, void *unused)
{
	return strcmp(((const Member *) a)->name, ((const Member *) b)->name);
}

/* One member for several that have the same name. */
static Member
merge_members(const Member *members, int count)
{
	const PlaceSet **sources = palloc(count * sizeof(PlaceSet *));
	Member merged = {members[0].name};

	for (int i = 0; i < count; i++)
		sources[i] = members[i].within;
	merged.within = places_union(sources, count);
	merged.owned = places_are_new(merged.within, sources, count);
	pfree(sources);
	return merged;
}

const PlaceSet *
places_collect(Member *members, int count)
{
	int kept = 0;

	if (count > 1)
		qsort_interruptible(members, count, sizeof(Member), compare_members, NULL);
	for (int first = 0, end; first < count; first = end)
	{
		end = first + 1;
		while (end < count && strcmp(members[first].name, members[end].name) == 0)
			end++;
		members[kept] =
			end - first == 1 ? members[first] : merge_members(members + first, end - first);
		if (members[kept].within->count != 0)
			kept++;
	}
	return pack(members, kept);
}
