/*
 * Plans: the commercial gate.
 */
#ifndef WISP_PLAN_H
#define WISP_PLAN_H

#include "base/value.h"

typedef struct PartnerPlan
{
	bool exists;
	bool includes_wisp;
} PartnerPlan;

/* A plan that has been dropped includes nothing. */
extern const PartnerPlan *plan_get(const char *name);

/* A numeric argument that is an amount of cents, or NULL. */
extern Value argument_cents(FunctionCallInfo fcinfo, int n);

#endif
