/*
 * The directory: partners, their organizations and their people.
 */
#ifndef WISP_DIRECTORY_H
#define WISP_DIRECTORY_H

#include "authority/reach.h"
#include "base/sql.h"

/* In both of these, what is NULL keeps its stored value. */
typedef struct OrganizationChange
{
	const char *id;
	const char *name;
	Value remote_control_verified;
} OrganizationChange;

typedef struct PersonChange
{
	const char *id;
	const char *name;
	const Reach *reach;
	Value is_admin;
	Value suspended;
	Value mfa_enrolled;
	const char *timezone;
} PersonChange;

/* Each checks the partner, or finds the only one that has the id, or raises an error. */
extern const char *directory_partner_of_person(const char *person, const char *partner);
extern const char *directory_partner_of_organization(const char *organization, const char *partner);

/* The same, with NULL for an id that is not there. */
extern const char *directory_find_person(const char *person, const char *partner);
extern const char *directory_find_organization(const char *organization, const char *partner);

/* Comes first in the lock order. False if there is no such partner. */
extern bool directory_lock_partner(const char *partner);

/* The partner in a result of at most two rows; NULL if it has none. */
extern const char *directory_only_partner(Rows *partners, const char *noun, const char *id);

extern bool directory_has_partner(const char *partner);
extern void directory_require_partner(const char *partner);

/* Raises the error for a put that would add something, and leaves out a field that this takes. */
extern void directory_report_needed(const char *field, const char *noun, const char *id);

/* The ids of a partner's organizations. */
extern List *directory_organizations(const char *partner);

/* Everything over these organizations, or over all of a partner's. */
extern const Reach *directory_reach_over(const List *organizations);
extern const Reach *directory_estate(const char *partner);

extern void directory_put_organization(const char *partner, const OrganizationChange *change);
extern void directory_put_person(const char *partner, const PersonChange *change);

/* These return how many there were. */
extern int directory_drop_organizations(const char *partner, const List *ids);
extern int directory_drop_people(const char *partner, const List *ids);

/* Call when kinds change: whether organization ids may repeat across partners depends on them. */
extern void directory_follow_kinds(void);

#endif
