/*
 * The wisp.* settings. All of them change on reload.
 */
#include "base/wisp.h"

#include "access/xact.h"
#include "datatype/timestamp.h"

#include "base/settings.h"

#define CENTURY (100.0 * SECS_PER_YEAR)

Settings settings;

static void
define_switch(const char *name, bool *variable, bool shipped, const char *description)
{
	DefineCustomBoolVariable(name, description, NULL, variable, shipped, PGC_SIGHUP, 0, NULL, NULL,
							 NULL);
}

static void
define_seconds(const char *name, double *variable, double shipped, double least, double most,
			   const char *description)
{
	DefineCustomRealVariable(name, description, NULL, variable, shipped, least, most, PGC_SIGHUP,
							 GUC_UNIT_S, NULL, NULL, NULL);
}

void
settings_init(void)
{
	define_switch("wisp.enabled", &settings.enabled, true, "Allows work under grants.");
	define_switch("wisp.agents_enabled", &settings.agents_enabled, true,
				  "Allows tools to run and commands to be handed out.");
	define_switch("wisp.tasks_enabled", &settings.tasks_enabled, false, "Admits new tasks.");
	define_switch("wisp.service_recovery_enabled", &settings.service_recovery_enabled, false,
				  "Admits new service recovery tasks.");
	DefineCustomIntVariable(
		"wisp.coordinators", "Most coordinators that one database runs at once.", NULL,
		&settings.coordinators, 4, 1, MAX_COORDINATORS, PGC_SIGHUP, 0, NULL, NULL, NULL);
	define_seconds("wisp.coordinator_tick", &settings.coordinator_tick, 15, 0.01, SECS_PER_DAY,
				   "Time between the coordinator's searches for work that did not wake it.");
	define_seconds("wisp.publisher_tick", &settings.publisher_tick, 5, 0.01, SECS_PER_DAY,
				   "Time between the publisher's searches for events that did not wake it.");
	define_seconds("wisp.retention", &settings.retention, 90.0 * SECS_PER_DAY, 1, CENTURY,
				   "How long finished work and events are kept.");
	define_seconds("wisp.clock_offset", &settings.clock_offset, 0, -CENTURY, CENTURY,
				   "Moves the extension's clock, for tests.");
	MarkGUCPrefixReserved("wisp");
}

void
settings_set(const char *name, const char *value, GucAction action)
{
	set_config_option(name, value, PGC_SUSET, PGC_S_SESSION, action, true, 0, false);
}

void
settings_commit_durably(void)
{
	if (synchronous_commit == SYNCHRONOUS_COMMIT_OFF)
		settings_set("synchronous_commit", "on", GUC_ACTION_LOCAL);
	ForceSyncCommit();
}
