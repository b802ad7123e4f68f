/*
 * What backends and workers share in memory: who is running, and how to wake them.
 */
#ifndef WISP_SHARED_H
#define WISP_SHARED_H

#include "datatype/timestamp.h"
#include "port/atomics.h"
#include "storage/condition_variable.h"
#include "storage/latch.h"
#include "storage/lwlock.h"

#include "base/settings.h"

#define MAX_DATABASES 64
#define TURN_BUCKETS 2048
#define PACE_BUCKETS 16384
#define WATCH_BUCKETS 64

/* Places in a database's array of workers. The coordinators after the lead are its helpers. */
#define PUBLISHER 0
#define LEAD 1
#define FIRST_HELPER 2
#define MAX_WORKERS (LEAD + MAX_COORDINATORS)

/* The parts of the queue. The values are stored. */
typedef enum Lane
{
	LANE_TIMED,   /* not yet due; ordered by time */
	LANE_SHARED,  /* due, and may share a commit; ordered by turn */
	LANE_ALONE,   /* due, and slow or suspect; ordered by turn */
	LANE_RUNNING, /* taken from the last, with its attempt counted; placed by worker */
	LANE_HELD,    /* waiting for a switch */
} Lane;

/* The lanes before this have bells. */
#define BELL_COUNT LANE_RUNNING
#define NO_POSITION PG_INT64_MAX

typedef enum WorkerState
{
	WORKER_STOPPED,
	WORKER_STARTING,
	WORKER_RUNNING,
} WorkerState;

typedef struct Worker
{
	/* Under the lock. */
	WorkerState state;
	bool is_wanted;
	bool is_idle;
	TimestampTz retrying_until; /* for what it runs alone, if that was interrupted before */
	TimestampTz launched_at;
	int launches; /* since it last got as far as looking for the extension */
	pid_t pid;
	char serving[MAX_ID_BYTES + 1]; /* the partner whose work it runs alone */

	Latch *volatile latch;

	/* For each lane, the lowest position filled since this worker last looked. */
	pg_atomic_uint64 bells[BELL_COUNT];
} Worker;

typedef enum DatabaseState
{
	DATABASE_UNCHECKED,
	DATABASE_SERVED,
	DATABASE_RETIRING,
} DatabaseState;

typedef struct Database
{
	/* Under the lock. */
	Oid oid; /* invalid when the slot is free */
	DatabaseState state;
	bool is_requested; /* since the lead last looked for the extension */
	int pauses;
	bool is_short_of_workers;
	Worker workers[MAX_WORKERS];

	/* Set when a coordinator may have died in a batch, or while running something alone. */
	pg_atomic_uint32 is_suspect;
	pg_atomic_uint32 has_orphans;
	pg_atomic_uint32 has_events;

	/* Fair queueing: the turn last served, and the turn last given to each partner, by hash. */
	pg_atomic_uint64 served_turn[BELL_COUNT];
	pg_atomic_uint64 given_turn[BELL_COUNT][TURN_BUCKETS];
} Database;

typedef struct Shared
{
	LWLock *lock;
	Latch *volatile launcher;
	volatile uint32 requests; /* counts them, under the lock */
	Database databases[MAX_DATABASES];

	/* How many times in a row some foreign code, by hash, has been slow. */
	volatile uint8 slow_runs[PACE_BUCKETS];

	/* Some lead or publisher has no slot, so helpers give up theirs. The launcher sets it. */
	volatile bool helpers_give_way;

	/* Broadcast when an event is published for a subject, by hash. */
	ConditionVariable watches[WATCH_BUCKETS];

	/* By backend number, the pid of the last session there that ran LISTEN. */
	volatile pid_t listeners[FLEXIBLE_ARRAY_MEMBER];
} Shared;

extern Shared *shared;

extern void shared_init(void);

/* This database's slot, or NULL. Without the lock it is only good for waking workers. */
extern Database *shared_database(void);

/* Finds or takes a slot; NULL if all are taken. The caller holds the lock. */
extern Database *shared_reserve_database(Oid oid);

/* Has the launcher, once woken, look at a database anew. The caller holds the lock. */
extern void shared_note_request(Database *database);

/* Has the launcher look at this database. */
extern void shared_request_workers(void);

extern void shared_wake(Latch *latch);

/* Tells every coordinator that the lane has work at this position, and wakes the lead. */
extern void shared_ring(Database *database, Lane lane, int64 position);
extern void shared_ring_all(Database *database);

extern void shared_wake_publisher(void);

#endif
