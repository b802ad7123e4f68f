/*
 * Protected resources: names that no tool may be pointed at.
 */
#ifndef WISP_PROTECT_H
#define WISP_PROTECT_H

#include "action/tool.h"

/* Why the call is refused, or NULL. The records are its targets. */
extern const char *protect_refusal(const Tool *tool, const char *partner, Jsonb *arguments,
								   const List *records);

#endif
