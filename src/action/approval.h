/*
 * Approvals: a person approves one exact call, once.
 */
#ifndef WISP_APPROVAL_H
#define WISP_APPROVAL_H

#include "action/action.h"

extern void approval_ask(Action *action, const Call *call);
extern void approval_close(Action *action, ApprovalState state);

/* Why the approval that was given does not cover the call as it is now; or NULL. */
extern const char *approval_shortfall(const Action *action, const Call *call);

/* Whether work that needs this, and was started from that sign-in, is in the viewer's sight. */
extern bool viewer_covers(const Reach *reach, const char *within, const Reach *needs,
						  const char *work_within);

#endif
