/*
 * What backends and workers share in memory: who is running, and how to wake them.
 */
#include "base/wisp.h"

#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/shmem.h"

#include "worker/shared.h"

Shared *shared;

static shmem_request_hook_type previous_request_hook;
static shmem_startup_hook_type previous_startup_hook;

static Size
shared_size(void)
{
	return add_size(offsetof(Shared, listeners), mul_size(MaxBackends, sizeof(pid_t)));
}

static void
request_memory(void)
{
	if (previous_request_hook != NULL)
		previous_request_hook();
	RequestAddinShmemSpace(shared_size());
	RequestNamedLWLockTranche("pg_wisp", 1);
}

static void
init_database(Database *database)
{
	pg_atomic_init_u32(&database->is_suspect, 0);
	pg_atomic_init_u32(&database->has_orphans, 0);
	pg_atomic_init_u32(&database->has_events, 0);
	for (int lane = 0; lane < BELL_COUNT; lane++)
	{
		pg_atomic_init_u64(&database->served_turn[lane], 0);
		for (int i = 0; i < TURN_BUCKETS; i++)
			pg_atomic_init_u64(&database->given_turn[lane][i], 0);
		for (int i = 0; i < MAX_WORKERS; i++)
			pg_atomic_init_u64(&database->workers[i].bells[lane], 0);
	}
}

static void
attach_memory(void)
{
	bool found;

	if (previous_startup_hook != NULL)
		previous_startup_hook();

	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	shared = ShmemInitStruct("pg_wisp", shared_size(), &found);
	if (!found)
	{
		memset(shared, 0, shared_size());
		shared->lock = &GetNamedLWLockTranche("pg_wisp")->lock;
		for (int i = 0; i < MAX_DATABASES; i++)
			init_database(&shared->databases[i]);
		for (int i = 0; i < WATCH_BUCKETS; i++)
			ConditionVariableInit(&shared->watches[i]);
	}
	LWLockRelease(AddinShmemInitLock);
}

void
shared_init(void)
{
	previous_request_hook = shmem_request_hook;
	shmem_request_hook = request_memory;
	previous_startup_hook = shmem_startup_hook;
	shmem_startup_hook = attach_memory;
}

static Database *
find_database(Oid oid)
{
	for (int i = 0; i < MAX_DATABASES; i++)
		if (shared->databases[i].oid == oid)
			return &shared->databases[i];
	return NULL;
}

Database *
shared_database(void)
{
	return find_database(MyDatabaseId);
}

Database *
shared_reserve_database(Oid oid)
{
	Database *database = find_database(oid);

	Assert(LWLockHeldByMe(shared->lock));
	if (database == NULL && (database = find_database(InvalidOid)) != NULL)
	{
		database->oid = oid;
		database->state = DATABASE_UNCHECKED;
		database->is_short_of_workers = false;
		for (int place = 0; place < MAX_WORKERS; place++)
		{
			database->workers[place].is_wanted = false;
			database->workers[place].launches = 0;
		}

		/* We cannot know how the last run ended. */
		pg_atomic_write_u32(&database->is_suspect, 1);
	}
	return database;
}

void
shared_note_request(Database *database)
{
	Assert(LWLockHeldByMe(shared->lock));
	database->is_requested = true;
	database->workers[LEAD].launches = 0;
	shared->requests++;
}

void
shared_request_workers(void)
{
	Database *database;

	LWLockAcquire(shared->lock, LW_EXCLUSIVE);
	database = shared_reserve_database(MyDatabaseId);
	if (database != NULL)
		shared_note_request(database);
	LWLockRelease(shared->lock);
	shared_wake(shared->launcher);
}

void
shared_wake(Latch *latch)
{
	if (latch != NULL)
		SetLatch(latch);
}

void
shared_ring(Database *database, Lane lane, int64 position)
{
	pg_memory_barrier();
	for (int i = LEAD; i < MAX_WORKERS; i++)
	{
		pg_atomic_uint64 *bell = &database->workers[i].bells[lane];
		uint64 lowest = pg_atomic_read_u64(bell);

		while (lowest > (uint64) position &&
			   !pg_atomic_compare_exchange_u64(bell, &lowest, position))
			continue;
	}
	shared_wake(database->workers[LEAD].latch);
}

void
shared_ring_all(Database *database)
{
	for (Lane lane = 0; lane < BELL_COUNT; lane++)
		shared_ring(database, lane, 0);
}

void
shared_wake_publisher(void)
{
	Database *database = shared_database();

	if (database != NULL && pg_atomic_read_u32(&database->has_events) != 0)
		shared_wake(database->workers[PUBLISHER].latch);
}
