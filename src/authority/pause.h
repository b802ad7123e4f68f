/*
 * Why a grant is paused. It can have several reasons, and is active only with none.
 */
#ifndef WISP_PAUSE_H
#define WISP_PAUSE_H

#include "authority/authority.h"

typedef enum PauseReason
{
	PAUSE_USER = 1 << 0,
	PAUSE_ACCESS_CHANGED = 1 << 1,
	PAUSE_ACCOUNT_SUSPENDED = 1 << 2,
	PAUSE_MFA_LAPSED = 1 << 3,
	PAUSE_PLAN = 1 << 4,
	PAUSE_PARTNER_DISABLED = 1 << 5,
} PauseReason;

/* The reasons that a grant has, given those it had and how things stand for its person. */
extern int pause_reasons_now(int before, const Authority *authority);

extern int pause_reasons_from_names(const List *stored);
extern List *pause_reason_names(int reasons);

#endif
