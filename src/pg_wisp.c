/*
 * pg_wisp: an AI agent that works for one person inside the database.
 */
#include "base/wisp.h"

#include "miscadmin.h"

#include "action/action.h"
#include "action/command.h"
#include "action/rate.h"
#include "agent/agent.h"
#include "authority/grant.h"
#include "authority/guard.h"
#include "base/cache.h"
#include "base/pending.h"
#include "device/service_recovery.h"
#include "event/log.h"
#include "signal/signal.h"
#include "task/task.h"
#include "worker/ddl.h"
#include "worker/installation.h"
#include "worker/launcher.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	if (!process_shared_preload_libraries_in_progress)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("pg_wisp must be loaded by shared_preload_libraries"),
			errhint(
				"Add pg_wisp to shared_preload_libraries in postgresql.conf, and restart the server."));

	settings_init();
	pending_init();
	cache_init();

	shared_init();
	installation_init();
	launcher_init();
	ddl_init();

	log_init();

	authority_init();
	grant_init();
	kind_init();
	guard_init();

	signal_init();

	action_init();
	command_init();
	rate_init();

	agent_init();
	task_init();
	service_recovery_init();
}
