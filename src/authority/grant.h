/*
 * The life of a grant, as it follows its person, its partner and the clock.
 */
#ifndef WISP_GRANT_H
#define WISP_GRANT_H

#include "authority/authority.h"

extern void grant_init(void);

/* Locks the partner against change and moves the person's revision, before a grant is changed. */
extern void grant_lock_person(Mandate mandate);

/* Sets and clears pause reasons, as far as the circumstances allow. Returns the grant's state. */
extern const char *grant_set_reasons(const Authority *authority, int add, int remove);

extern void grant_schedule_expiry(Mandate mandate, TimestampTz expires_at);
extern void grant_emit(Mandate mandate, const char *verb, const char *state, const char *reason);
extern void grant_revoke(Mandate mandate);

/* Ends the grant if its time has come. The caller has locked its person. */
extern void grant_expire_if_due(Mandate mandate);

/* Call these after a change to a person, to a partner or its plan, or to its organizations. */
extern void grants_follow_person(const char *partner, const char *person);
extern void grants_follow_partner(const char *partner);
extern void grants_follow_estate(const char *partner);
extern void grants_revoke_all(Mandate mandate);

#endif
