/*
 * Whether this database may act, or is a copy of one that might still be acting.
 *
 * The first partner stores a fingerprint of where the data lives. A dump, a template copy and an
 * upgrade carry that row to a place with another fingerprint. A physical backup has the same one,
 * so a server that starts from a backup writes a new mark into its data directory.
 */
#include "base/wisp.h"

#include <sys/stat.h>

#include "access/xlog.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "storage/fd.h"

#include "base/cache.h"
#include "base/clock.h"
#include "base/hook.h"
#include "base/pending.h"
#include "base/sql.h"
#include "worker/installation.h"
#include "worker/shared.h"

#define RESTORE_MARK_FILE "pg_wisp.restored"

typedef void (*TakeOverFunction)(void);

static Hook(TakeOverFunction) take_over_hook;
static TimestampTz restored_at;

static bool
file_is_there(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0;
}

static void
write_restore_mark(void)
{
	FILE *file = AllocateFile(RESTORE_MARK_FILE, PG_BINARY_W);

	restored_at = GetCurrentTimestamp();
	if (file == NULL || fwrite(&restored_at, sizeof(restored_at), 1, file) != 1 ||
		FreeFile(file) != 0)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not write file \"%s\": %m", RESTORE_MARK_FILE));
	fsync_fname(RESTORE_MARK_FILE, false);
	fsync_fname(".", true);
}

static void
read_restore_mark(void)
{
	FILE *file = AllocateFile(RESTORE_MARK_FILE, PG_BINARY_R);

	if (file == NULL || fread(&restored_at, sizeof(restored_at), 1, file) != 1)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not read file \"%s\": %m", RESTORE_MARK_FILE));
	FreeFile(file);
}

/* Runs in the postmaster, before recovery removes the files that it looks for. */
void
installation_init(void)
{
	if ((file_is_there(BACKUP_LABEL_FILE) || file_is_there(RECOVERY_SIGNAL_FILE)) &&
		!file_is_there(STANDBY_SIGNAL_FILE))
		write_restore_mark();
	else if (file_is_there(RESTORE_MARK_FILE))
		read_restore_mark();
}

void
installation_on_take_over(void (*function)(void))
{
	hook_add(take_over_hook, function);
}

bool
installation_is_usable(void)
{
	static Statement read_version = {
		"SELECT extversion FROM pg_extension WHERE extname = 'pg_wisp'"};
	Rows *row = sql_row(&read_version);
	const char *version = row != NULL ? row_text(row) : NULL;

	if (version == NULL)
		return false;
	if (strcmp(version, WISP_VERSION) != 0)
		ereport(LOG,
				errmsg("pg_wisp is at version %s in database %u, but its library is at %s", version,
					   MyDatabaseId, WISP_VERSION),
				errhint("Run ALTER EXTENSION pg_wisp UPDATE to start its workers."));
	return strcmp(version, WISP_VERSION) == 0;
}

static char *
fingerprint(void)
{
	return psprintf(UINT64_FORMAT "/%u/%u/" INT64_FORMAT, GetSystemIdentifier(), MyDatabaseId,
					get_extension_oid("pg_wisp", false), restored_at);
}

typedef struct Origin
{
	bool is_here;
	TimeLineID timeline;
} Origin;

static void *
load_origin(const char *key)
{
	static Statement read_origin = {"SELECT fingerprint = $1, timeline FROM wisp_private.origin",
									STATEMENT_CURRENT};
	Rows *row = sql_row(&read_origin, value_text(fingerprint()));
	Origin *origin;

	if (row == NULL)
		return NULL;
	origin = palloc(sizeof(Origin));
	origin->is_here = row_bool(row);
	origin->timeline = (TimeLineID) row_bigint(row);
	return origin;
}

InstallationState
installation_state(void)
{
	static Cache cache = {load_origin};
	const Origin *origin = cache_get(&cache, "");

	if (origin == NULL)
		return INSTALLATION_EMPTY;
	if (!origin->is_here)
		return INSTALLATION_HELD;
	if (!RecoveryInProgress() && origin->timeline != GetWALInsertionTimeLine())
		return INSTALLATION_PROMOTED;
	return INSTALLATION_ACTIVE;
}

static void
start_workers(List *items)
{
	Database *database = shared_database();

	if (database != NULL)
	{
		shared_ring_all(database);
		shared_wake(database->workers[PUBLISHER].latch);
	}
	shared_request_workers();
}

static Pending workers_to_start = {.after_commit = start_workers};

static void
store_origin(bool replace)
{
	static Statement store = {
		"INSERT INTO wisp_private.origin (fingerprint, timeline) VALUES ($1, $2) "
		"ON CONFLICT (is_only) DO UPDATE SET fingerprint = $1, timeline = $2 WHERE $3"};

	PreventCommandDuringRecovery(replace ? "wisp.activate()" : "wisp.put_partner()");
	sql_run(&store, value_text(fingerprint()), value_bigint(GetWALInsertionTimeLine()),
			value_bool(replace));
	cache_invalidate();
	pending_add(&workers_to_start, NULL);
}

void
installation_claim(void)
{
	if (installation_state() == INSTALLATION_EMPTY)
		store_origin(false);
}

void
installation_take_over(void)
{
	store_origin(true);
	hook_call(take_over_hook);
}
