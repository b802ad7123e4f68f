/*
 * The coordinators' main loops.
 *
 * They commit asynchronously. A crash then loses a step together with its effects in the database,
 * and the step runs again. Nothing leaves the server on the strength of such a commit: the
 * publisher and claim_commands() each commit durably first, which flushes ours.
 */
#include "base/wisp.h"

#include "worker/batch.h"
#include "worker/installation.h"
#include "worker/lanes.h"
#include "worker/pool.h"
#include "worker/process.h"
#include "worker/retention.h"

#define HELPER_IDLE_TIME SECONDS(5)

PGDLLEXPORT void wisp_coordinator_main(Datum argument);

static void
check_active(void *is_active)
{
	if (installation_state() == INSTALLATION_PROMOTED)
		installation_take_over();
	*(bool *) is_active = installation_state() == INSTALLATION_ACTIVE;
}

static void
wait_until_active(void)
{
	bool is_active = false;

	while (process_transact("checking the installation", check_active, &is_active) != 0 ||
		   !is_active)
	{
		process_sleep(SECONDS(settings.coordinator_tick));
		process_check_signals();
		process_check_installation();
	}
}

static void
lead(void)
{
	TimestampTz next_tick = 0;
	bool is_deleting = false;

	wait_until_active();
	for (;;)
	{
		bool has_new_settings = process_check_signals() || next_tick == 0;
		bool is_busy = false;

		if (has_new_settings || GetCurrentTimestamp() >= next_tick)
		{
			next_tick = GetCurrentTimestamp() + SECONDS(settings.coordinator_tick);
			is_deleting = true;
			shared_ring_all(my_database);

			/* A session that had not yet read the settings may have held work since. */
			if (has_new_settings || (settings.enabled && settings.agents_enabled))
				lanes_release_held();
			pg_atomic_write_u32(&my_database->has_orphans, 1);
		}
		if (pg_atomic_exchange_u32(&my_database->has_orphans, 0) != 0)
			lanes_recover_running();

		is_busy |= lanes_fire_timers();
		is_busy |= lanes_run_shared();
		is_busy |= lanes_delegate_alone();
		if (is_deleting)
			is_busy |= is_deleting = retention_run();
		if (!is_busy)
			process_sleep(Min(lanes_until_next_timer(), next_tick - GetCurrentTimestamp()));
	}
}

static void
help(void)
{
	TimestampTz last_busy = GetCurrentTimestamp();

	/* The last helper in this place may have left some. */
	lanes_recover_running();
	for (;;)
	{
		bool is_busy = false;

		process_check_signals();
		is_busy |= lanes_run_alone();
		is_busy |= lanes_run_shared();
		if (is_busy)
		{
			last_busy = GetCurrentTimestamp();
			continue;
		}

		/* A call that came while we seemed busy went unanswered, so look once more. */
		pool_set_idle(true);
		if (!lanes_alone_has_rung())
		{
			if (GetCurrentTimestamp() - last_busy >= HELPER_IDLE_TIME)
				pool_leave();
			process_sleep(HELPER_IDLE_TIME);
		}
		pool_set_idle(false);
	}
}

void
wisp_coordinator_main(Datum argument)
{
	process_start();
	SetConfigOption("synchronous_commit", "off", PGC_SUSET, PGC_S_OVERRIDE);
	batch_init();
	lanes_init();
	if (MY_PLACE == LEAD)
		lead();
	else
		help();
}
