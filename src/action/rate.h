/*
 * Rate limits: a sliding window for each person and tool.
 */
#ifndef WISP_RATE_H
#define WISP_RATE_H

#include "action/tool.h"
#include "authority/authority.h"

extern void rate_init(void);

/* When the person may next call the tool; 0 if now, and then the call is counted if asked. */
extern TimestampTz rate_resets_at(const Tool *tool, Mandate mandate, bool counts);

#endif
