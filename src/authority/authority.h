/*
 * What work for one person may do, right now.
 */
#ifndef WISP_AUTHORITY_H
#define WISP_AUTHORITY_H

#include "authority/reach.h"
#include "base/sql.h"

/* Who work is for. It is stored with the work, and never changes. */
typedef struct Mandate
{
	const char *partner;
	const char *person;
	Id grant_id;
	const char *within; /* the organization of an organization-scoped sign-in */
} Mandate;

typedef enum Standing
{
	STANDING_GOOD,
	STANDING_PAUSED,       /* until the person or the grant changes */
	STANDING_SWITCHED_OFF, /* until a setting changes */
	STANDING_ENDED,
} Standing;

typedef struct Authority
{
	Mandate mandate;
	MemoryContext memory;

	/* Every change to the person, their partner or their grants moves this. 0 if they are gone. */
	int64 revision;
	const char *name;
	bool is_admin;
	bool is_suspended;
	bool is_mfa_enrolled;
	int64 access_epoch; /* moves whenever their access narrows */

	bool plan_includes_wisp;
	bool is_partner_enabled;

	bool has_grant; /* the mandate's grant exists, and is this person's */
	const char *grant_organization;
	bool is_grant_revoked;
	TimestampTz grant_expires_at;
	int pause_reasons;

	const Reach *access; /* the person's own, inside the sign-in's organization */
	const Reach *reach;  /* and inside the grant's snapshot */

	/* Worked out on first use, by reachable.c. */
	List *extents;
} Authority;

extern void authority_init(void);

extern Authority *authority_load(Mandate mandate);

/*
 * For a worker: the authorities of these mandates, in order, with one statement. Just before the
 * batch stores its decisions, they are locked and must be unchanged.
 */
extern List *authority_load_for_batch(const List *mandates);

/* Keeps the authority as it is until commit. False if it has changed, or is being changed. */
extern bool authority_try_lock(const Authority *authority);

/* The reason is set unless the standing is good. */
extern Standing authority_standing(const Authority *authority, const char **reason);

/* The gate that locks Wisp for this person, "deployment", "plan" or "partner"; or NULL. */
extern const char *authority_locked_by(const Authority *authority);
extern void authority_require_unlocked(const Authority *authority);

/* Reads the columns partner, person, grant_id and within. */
extern Mandate row_mandate(Rows *rows);

#define row_reach(rows) ((const Reach *) row_varlena(rows))

/* Travels as bytea, which wisp_private.as_reach() takes: the type's oid does not outlive a DROP. */
static inline Value
value_reach(const Reach *reach)
{
	return (Value){BYTEAOID, reach == NULL, PointerGetDatum(reach)};
}

/* Called when work under a grant, or with none all of a person's work, can never go on. */
extern void authority_on_ended(void (*function)(Mandate mandate, const char *reason));
extern void authority_announce_ended(Mandate mandate, const char *reason);

/* Called when some of a person's paused work may go on. */
extern void authority_on_resumed(void (*function)(Mandate mandate));
extern void authority_announce_resumed(Mandate mandate);

#endif
