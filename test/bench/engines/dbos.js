// DBOS: a workflow of five checkpointed steps. Workflows start in this process, which is durable
// too, and faster than passing through a DBOS queue.

import assert from "node:assert/strict";
import { DBOS } from "@dbos-inc/dbos-sdk";
import { DATABASE, firstRow, freshDatabase, OWNER, openPool } from "../lib/database.js";
import { inParallel, range } from "../lib/measure.js";
import { announce, callStep, STEPS, sampler, sumOfResults } from "../lib/work.js";

export const name = "DBOS";

const CONCURRENCY = 16;
const POOL_SIZE = 10;

let pool;

const workflow = DBOS.registerWorkflow(
	async (step, input) => {
		let n = input;
		for (const index of range(STEPS)) {
			n = await DBOS.runStep(() => callStep(pool, step, n), { name: `s${index}` });
		}
		if (step === "stamp") await announce(pool, n);
		return n;
	},
	{ name: "chain" },
);

async function launch() {
	await freshDatabase();
	pool = openPool(OWNER, POOL_SIZE);
	DBOS.setConfig({
		name: "bench",
		// Only its form matters: the pool makes the connections.
		systemDatabaseUrl: `postgresql://${OWNER}@localhost/${DATABASE}`,
		systemDatabasePool: pool,
		logLevel: "error",
	});
	await DBOS.launch();
}

async function close() {
	await DBOS.shutdown();
	await pool.end();
}

function countStored() {
	return firstRow(
		pool,
		`SELECT (SELECT count(*) FROM dbos.workflow_status WHERE status = 'SUCCESS') AS tasks,
            (SELECT count(*) FROM dbos.operation_outputs) AS steps`,
	);
}

async function run(count) {
	const before = await countStored();
	let sum = 0;
	const began = performance.now();
	await inParallel(CONCURRENCY, range(count), async (n) => {
		const result = await workflow("step", n);
		sum += result;
	});
	const seconds = (performance.now() - began) / 1000;

	assert.equal(sum, sumOfResults(count));
	const expected = { tasks: before.tasks + count, steps: before.steps + count * STEPS };
	assert.deepEqual(await countStored(), expected);
	return seconds;
}

export async function forSteps() {
	await launch();
	return { run, close };
}

export async function forWakeUp() {
	await launch();
	return sampler(() => workflow("stamp", 0), close);
}
