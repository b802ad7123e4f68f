/*
 * The wisp.* settings.
 */
#ifndef WISP_SETTINGS_H
#define WISP_SETTINGS_H

#include "utils/guc.h"

#define MAX_COORDINATORS 32

typedef struct Settings
{
	bool enabled;
	bool agents_enabled;
	bool tasks_enabled;
	bool service_recovery_enabled;
	int coordinators;
	double coordinator_tick; /* seconds, like all that follow */
	double publisher_tick;
	double retention;
	double clock_offset;
} Settings;

extern Settings settings;

extern void settings_init(void);

/* Sets one of PostgreSQL's own settings. */
extern void settings_set(const char *name, const char *value, GucAction action);

/* Makes this transaction's commit wait for the disk, and for any synchronous standby. */
extern void settings_commit_durably(void);

#endif
