/*
 * Permissions, reaches of one permission, and looking things up in a reach.
 */
#include "base/wisp.h"

#include "miscadmin.h"

#include "authority/reach_internal.h"
#include "base/text.h"

/* All of these sort after "*", which the stored form relies on. */
#define PERMISSION_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789_-./"

static bool
is_permission(const char *text)
{
	size_t resource = strspn(text, PERMISSION_CHARACTERS);
	const char *verb;

	if (resource == 0 || text[resource] != ':')
		return strcmp(text, "*") == 0;
	verb = text + resource + 1;
	return strcmp(verb, "*") == 0 ||
		   (verb[0] != '\0' && verb[strspn(verb, PERMISSION_CHARACTERS)] == '\0');
}

char *
permission_parse(const char *permission, const char *field)
{
	char *clean = text_keyword(permission);

	if (strlen(clean) > MAX_PERMISSION_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("\"%s\" is longer than %d bytes", field, MAX_PERMISSION_BYTES));
	if (!is_permission(clean))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("\"%s\" cannot be \"%s\"", field, text_clip(permission, MAX_PERMISSION_BYTES)),
			errdetail(
				"A resource or verb has only letters, digits, \"_\", \"-\", \".\" and \"/\"."),
			errhint("Use \"resource:verb\", \"resource:*\" or \"*\"."));
	return clean;
}

/* The set of the rule spelled as a prefix of this length and then a suffix, or NULL. */
static const PlaceSet *
find_rule(const Reach *reach, const char *prefix, size_t length, const char *suffix)
{
	int low = 0;
	int high = reach->count;

	while (low < high)
	{
		int middle = (low + high) / 2;
		Rule rule = reach_rule(reach, middle);
		int order = strncmp(rule.permission, prefix, length);

		if (order == 0)
			order = strcmp(rule.permission + length, suffix);
		if (order == 0)
			return rule.places;
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return NULL;
}

/* For a wildcard, the places that have every permission it stands for. */
const PlaceSet *
reach_lookup(const Reach *reach, const char *permission)
{
	const char *colon = strchr(permission, ':');

	if (colon != NULL)
	{
		size_t length = colon + 1 - permission;
		const PlaceSet *places = find_rule(reach, permission, length, colon + 1);

		if (places == NULL)
			places = find_rule(reach, permission, length, "*");
		if (places != NULL)
			return places;
	}
	if (reach->count > 0 && reach_rule(reach, 0).permission[0] == '*')
		return reach_rule(reach, 0).places;
	return &places_none;
}

const Reach *
reach_empty(void)
{
	return reach_pack(NULL, 0);
}

static Member
place_member(Place place)
{
	Member member = {.within = &places_all};

	/* Leaving the place out would ask for less than the caller meant. */
	if (place.organization == NULL)
		elog(ERROR, "a place has no organization");
	member.name = text_host_id(place.organization, "organization");
	if (place.site != NULL && text_trim(place.site)[0] != '\0')
		member.within = places_collect(&(Member){text_host_id(place.site, "site"), &places_all}, 1);
	return member;
}

const Reach *
reach_of_places(const char *permission, const Place *places, int count)
{
	Member *members = palloc(count * sizeof(Member));

	for (int i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		members[i] = place_member(places[i]);
	}
	return reach_pack(&(Rule){permission, places_collect(members, count)}, 1);
}

const Reach *
reach_rename(const Reach *reach, const char *from, const char *to)
{
	return reach_pack(&(Rule){to, reach_lookup(reach, from)}, 1);
}

bool
reach_is_empty(const Reach *reach)
{
	return reach->count == 0;
}

bool
reach_allows(const Reach *reach, const char *permission, Place place)
{
	const PlaceSet *sites;

	if (place.organization == NULL)
		return false;
	sites = places_find(reach_lookup(reach, permission), place.organization);
	return places_are_all(place.site == NULL ? sites : places_find(sites, place.site));
}

bool
reach_allows_somewhere(const Reach *reach, const char *permission)
{
	return reach_lookup(reach, permission)->count != 0;
}

ReachPlaces
reach_places(const Reach *reach, const char *permission)
{
	const PlaceSet *set = reach_lookup(reach, permission);

	return (ReachPlaces){
		.everywhere = places_are_all(set), .count = Max(set->count, 0), .set = set};
}

const char *
reach_organization(ReachPlaces places, int index)
{
	Assert(index >= 0 && index < places.count);
	return places_name(places.set, index);
}

int
reach_site_count(ReachPlaces places, int index)
{
	const PlaceSet *sites = places_within(places.set, index);

	return Max(sites->count, 0);
}

const char *
reach_site(ReachPlaces places, int index, int site_index)
{
	Assert(site_index >= 0 && site_index < reach_site_count(places, index));
	return places_name(places_within(places.set, index), site_index);
}
