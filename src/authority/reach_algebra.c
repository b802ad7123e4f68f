/*
 * Comparing, intersecting and uniting reaches, one permission pattern at a time.
 */
#include "base/wisp.h"

#include "authority/reach_internal.h"

/* Below this many bytes, comparing a set again is as cheap as remembering it. */
#define SMALL_SET_BYTES 256

bool
reach_equal(const Reach *a, const Reach *b)
{
	return a == b || (VARSIZE(a) == VARSIZE(b) && memcmp(a, b, VARSIZE(a)) == 0);
}

static bool
is_everything(const Reach *reach)
{
	return reach->count == 1 && reach_rule(reach, 0).permission[0] == '*' &&
		   places_are_all(reach_rule(reach, 0).places);
}

/* A pattern that only the whole names can only add to it, so the part's patterns are enough. */
bool
reach_contains(const Reach *whole, const Reach *part)
{
	const PlaceSet *compared[MAX_REACH_PERMISSIONS][2];
	int count = 0;

	if (is_everything(whole) || reach_equal(whole, part))
		return true;
	for (int i = 0; i < part->count; i++)
	{
		Rule rule = reach_rule(part, i);
		const PlaceSet *held = reach_lookup(whole, rule.permission);

		if (rule.places->size > SMALL_SET_BYTES)
		{
			int seen = 0;

			while (seen < count && (compared[seen][0] != held || compared[seen][1] != rule.places))
				seen++;
			if (seen < count)
				continue;
			compared[count][0] = held;
			compared[count++][1] = rule.places;
		}
		if (!places_contain(held, rule.places))
			return false;
	}
	return true;
}

/* Each pattern of either reach gets the combination of what the two have for it. */
static const Reach *
combine_reaches(const Reach *a, const Reach *b, Combine combine)
{
	int max_count = a->count + b->count;
	PlacePool pool = pool_create(combine, max_count);
	Rule *rules = palloc(max_count * sizeof(Rule));
	const PlaceSet *(*pairs)[2] = palloc(max_count * sizeof(*pairs));
	int count = 0;

	for (int i = 0, j = 0; i < a->count || j < b->count; count++)
	{
		int order = i == a->count ? 1
					: j == b->count
						? -1
						: strcmp(reach_rule(a, i).permission, reach_rule(b, j).permission);
		const char *permission = (order <= 0 ? reach_rule(a, i) : reach_rule(b, j)).permission;

		pairs[count][0] = order <= 0 ? reach_rule(a, i++).places : reach_lookup(a, permission);
		pairs[count][1] = order >= 0 ? reach_rule(b, j++).places : reach_lookup(b, permission);
		rules[count] = (Rule){permission, pool_combine(&pool, pairs[count], 2)};
	}
	return reach_pack(rules, count);
}

const Reach *
reach_intersect(const Reach *a, const Reach *b)
{
	if (reach_contains(b, a))
		return a;
	if (reach_contains(a, b))
		return b;
	return combine_reaches(a, b, places_intersect);
}

const Reach *
reach_union(const Reach *a, const Reach *b)
{
	if (reach_contains(a, b))
		return a;
	if (reach_contains(b, a))
		return b;
	return combine_reaches(a, b, places_union);
}
