/*
 * The launcher, which starts and restarts the workers of each database.
 */
#ifndef WISP_LAUNCHER_H
#define WISP_LAUNCHER_H

/* What a worker is started with, in bgw_extra. */
typedef struct Assignment
{
	Oid database;
	int slot;
	int place;
} Assignment;

extern void launcher_init(void);

#endif
