/*
 * Who this transaction acts as.
 */
#ifndef WISP_IDENTITY_H
#define WISP_IDENTITY_H

#include "authority/authority.h"

/* Tools cannot act as anybody, approve or configure. Every entry point but a read starts here. */
extern void identity_refuse_in_tool(void);

/* Who is signed in. Raises an error if nobody is, or inside a tool. */
extern Mandate identity_mandate(void);

/* Their authority: under the grant, if one is named, which must be theirs. */
extern Authority *identity_authority(Id grant_id);

/* Raises an error unless they have lately passed MFA. */
extern void identity_require_step_up(const Authority *authority);

#endif
