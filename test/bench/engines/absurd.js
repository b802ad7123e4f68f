// Absurd: a task of five checkpointed steps.

import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { Absurd } from "absurd-sdk";
import { firstRow, freshDatabase, OWNER, openPool } from "../lib/database.js";
import { range, until } from "../lib/measure.js";
import { announce, callStep, STEPS, sampler, sumOfResults } from "../lib/work.js";

export const name = "Absurd";
export const missing = !process.env.ABSURD_SQL && "set ABSURD_SQL to the path of its absurd.sql";

const CONCURRENCY = 100;
const POOL_SIZE = 10;
// Nothing wakes its workers, so they poll as often as a timer can.
const POLL_SECONDS = 0.001;

async function launch(step, finish) {
	await freshDatabase();
	const pool = openPool(OWNER, POOL_SIZE);
	await pool.query(await readFile(process.env.ABSURD_SQL, "utf8"));
	const absurd = new Absurd({ db: pool, queueName: "bench" });
	await absurd.createQueue();
	absurd.registerTask({ name: "chain" }, async (input, context) => {
		let { n } = input;
		for (const index of range(STEPS)) {
			n = await context.step(`s${index}`, () => callStep(pool, step, n));
		}
		await finish(pool, n);
		return n;
	});
	await absurd.startWorker({ concurrency: CONCURRENCY, pollInterval: POLL_SECONDS });
	return {
		pool,
		// The SDK spawns one task at a time; its SQL function can spawn many in a statement.
		spawn: (count) =>
			pool.query({
				name: "spawn",
				text: `SELECT count(*) FROM generate_series(0, $1 - 1) i,
                 absurd.spawn_task('bench', 'chain', jsonb_build_object('n', i))`,
				values: [count],
			}),
		async close() {
			await absurd.close();
			await pool.end();
		},
	};
}

export async function forSteps() {
	let results;
	const { pool, spawn, close } = await launch("step", (_, n) => results.push(n));
	const count = async (from) => (await firstRow(pool, `SELECT count(*) FROM ${from}`)).count;
	const completed = () => count("absurd.t_bench WHERE state = 'completed'");
	let total = 0;

	async function run(tasks) {
		results = [];
		total += tasks;
		const began = performance.now();
		await spawn(tasks);
		await until("Absurd", async () => results.length >= tasks && (await completed()) === total);
		const seconds = (performance.now() - began) / 1000;

		const sum = results.reduce((a, b) => a + b);
		assert.equal(sum, sumOfResults(tasks));
		assert.equal(await count("absurd.c_bench"), total * STEPS);
		return seconds;
	}
	return { run, close };
}

export async function forWakeUp() {
	const { spawn, close } = await launch("stamp", announce);
	return sampler(() => spawn(1), close);
}
