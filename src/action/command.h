/*
 * Commands: the actions that an executor carries out, outside the database.
 */
#ifndef WISP_COMMAND_H
#define WISP_COMMAND_H

#include "action/action.h"

extern void command_init(void);

/* Puts a queued command where executors look, and tells them. */
extern void command_offer(const Action *action, bool is_locked);

#endif
