/*
 * Fits plans to a person who reaches only a few sites.
 */
#ifndef WISP_SITE_PLAN_H
#define WISP_SITE_PLAN_H

#include "authority/reach.h"

/* Must precede anything that runs under this reach: drops the cached plans that do not fit it. */
extern void site_plan_follow(const Reach *reach);

#endif
