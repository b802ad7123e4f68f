// What 100,000 tasks cost while they wait for approval. One window, since a median of short ones
// could hide a write at every tick.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { DATABASE, firstRow, fromOutside, settle } from "../lib/database.js";
import { countStates, countWrites, newestId, openEstate, SMALL, waitFor } from "../lib/estate.js";
import { until } from "../lib/measure.js";

export const title = "Waiting";

const TASKS = 100_000;
const TICK_SECONDS = 15;
const WINDOW_SECONDS = 2 * TICK_SECONDS;

// Only a transaction that writes takes an id. The launcher is in no database, and counts under 0.
function readCounters(client) {
	return firstRow(
		client,
		`SELECT pg_snapshot_xmax(pg_current_snapshot())::text::bigint AS writes,
            sum(xact_commit + xact_rollback)::bigint AS transactions
     FROM pg_stat_database WHERE datname = $1 OR datid = 0`,
		[DATABASE],
	);
}

// RssAnon leaves out shared memory. It errs high, by what workers still share with the postmaster.
function readWorkers(client) {
	return firstRow(
		client,
		`SELECT count(*), sum(substring(pg_read_file(format('/proc/%s/status', pid))
                                    FROM 'RssAnon:\\s*(\\d+)')::integer) AS kilobytes
     FROM pg_stat_activity
     WHERE backend_type LIKE 'pg\\_wisp%' AND (datname = $1 OR datname IS NULL)`,
		[DATABASE],
	);
}

async function watch(client) {
	const before = await readCounters(client);
	await sleep(WINDOW_SECONDS * 1000);
	const after = await readCounters(client);
	return {
		writes: after.writes - before.writes,
		rate: (after.transactions - before.transactions) / WINDOW_SECONDS,
		workers: await readWorkers(client),
	};
}

// A process reports its counts late, so those of the load must not land in the window.
async function waitForStatistics({ superuser }) {
	await sleep((TICK_SECONDS + 1) * 1000);
	const { inserted } = await firstRow(
		superuser,
		`SELECT sum(n_tup_ins)::bigint AS inserted FROM pg_stat_all_tables
     WHERE schemaname = 'wisp_private' AND relname LIKE 'action%'`,
	);
	assert.ok(inserted >= TASKS, "the workers must report statistics, or they would look idle");
	await settle();
	await sleep(1000);
}

async function approveOne(estate) {
	const [{ person }] = estate.actors;
	const client = await estate.app.connect();
	const [, { rows }] = await client.query(`
    SELECT wisp.act_as('${person}');
    SELECT task_id, wisp.approve(id, digest)
    FROM (SELECT * FROM wisp.approvals WHERE state = 'pending' LIMIT 1) approval`);
	client.release();
	// Until a worker takes the task up, wait_for may still say that it needs a person.
	await until(
		"the approved task",
		async () => {
			return (await waitFor(estate, person, rows[0].task_id)) === "completed";
		},
		{ seconds: 30 },
	);
}

export async function* measure({ wisp }) {
	const estate = await openEstate(SMALL);
	const after = await newestId(estate, "task");
	await wisp.waitForTasks(estate, after, await wisp.startTasks(estate, "ask", TASKS));
	await waitForStatistics(estate);

	const { writes, rate, workers } = await fromOutside(watch);

	assert.ok(workers.count > 0, "the workers must be running");
	assert.deepEqual(await countStates(estate, "task", after), { waiting: TASKS });
	assert.deepEqual(await countStates(estate, "action", after), { pending_approval: TASKS });
	await approveOne(estate);
	assert.equal(await countWrites(estate), 1);
	await estate.close();

	const megabytes = workers.kilobytes / 1024;
	yield {
		label: "writing transactions",
		value: writes,
		unit: `in ${WINDOW_SECONDS} s`,
		target: "0",
		met: writes === 0,
	};
	yield {
		label: "all transactions",
		value: rate,
		unit: "a second",
		target: "< 1",
		met: rate < 1,
	};
	yield {
		label: `private memory of ${workers.count} workers`,
		value: megabytes,
		unit: "MB",
		target: "< 30 MB",
		met: megabytes < 30,
	};
}
