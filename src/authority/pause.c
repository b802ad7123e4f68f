/*
 * Why a grant is paused.
 */
#include "base/wisp.h"

#include "authority/pause.h"

static const char *const names[] = {"user",       "access_changed", "account_suspended",
									"mfa_lapsed", "plan",           "partner_disabled"};

int
pause_reasons_now(int before, const Authority *authority)
{
	/* These stay until the person resumes or refreshes. The others go with their cause. */
	int reasons = before & (PAUSE_USER | PAUSE_ACCESS_CHANGED | PAUSE_MFA_LAPSED);

	if (authority->is_suspended)
		reasons |= PAUSE_ACCOUNT_SUSPENDED;
	else if (reach_is_empty(authority->reach))
		reasons |= PAUSE_ACCESS_CHANGED;
	if (!authority->is_mfa_enrolled)
		reasons |= PAUSE_MFA_LAPSED;
	if (!authority->plan_includes_wisp)
		reasons |= PAUSE_PLAN;
	if (!authority->is_partner_enabled)
		reasons |= PAUSE_PARTNER_DISABLED;
	return reasons;
}

int
pause_reasons_from_names(const List *stored)
{
	int reasons = 0;
	ListCell *cell;

	foreach (cell, stored)
		for (size_t bit = 0; bit < lengthof(names); bit++)
			if (strcmp(names[bit], lfirst(cell)) == 0)
				reasons |= 1 << bit;
	return reasons;
}

List *
pause_reason_names(int reasons)
{
	List *list = NIL;

	for (size_t bit = 0; bit < lengthof(names); bit++)
		if (reasons & (1 << bit))
			list = lappend(list, (char *) names[bit]);
	return list;
}
