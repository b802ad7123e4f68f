// graphile-worker: a job for each step, which adds the next.

import assert from "node:assert/strict";
import { setImmediate as nextTurn } from "node:timers/promises";
import { Logger, run as startRunner } from "graphile-worker";
import { firstRow, freshDatabase, OWNER, openPool } from "../lib/database.js";
import { range, until } from "../lib/measure.js";
import { callStep, STEPS, sampler, sumOfResults } from "../lib/work.js";

export const name = "graphile-worker";

// Its manual advises no such thing, but an application could batch the adding of next steps too.
export const beyondManual = { label: `${name}, next steps batched by hand`, how: { byHand: true } };

// The batching that its manual advises, at the best sizes found. On an idle server it is quicker without.
const FOR_STEPS = {
	concurrentJobs: 24,
	localQueue: { size: 2000 },
	completeJobBatchDelay: 50,
	failJobBatchDelay: 50,
};
const FOR_STEPS_BY_HAND = { ...FOR_STEPS, concurrentJobs: 500, localQueue: { size: 5000 } };
const FOR_WAKE_UP = { concurrentJobs: 1 };
// Adding a job notifies, and such commits go one at a time, so more connections only contend.
const POOL_SIZE = 6;

const logger = new Logger(() => (level, message) => {
	if (level === "error") console.error(message);
});

function addJobs(pool, jobs) {
	const text = `SELECT count(*) FROM graphile_worker.add_jobs(ARRAY(
                  SELECT ROW('chain', job, NULL, NULL, NULL, NULL, NULL, NULL)::graphile_worker.job_spec
                  FROM json_array_elements($1) job))`;
	return pool.query({ name: "add", text }, [JSON.stringify(jobs)]);
}

// One prepared statement runs a step and adds the next, in half the round trips of addJob().
function stepAndAdd(step) {
	const text = `SELECT FROM graphile_worker.add_job(
                  'chain', json_build_object('n', app.${step}($1), 'left', $2::integer))`;
	return (pool, { n, left }) => pool.query({ name: "next", text }, [n, left - 1]);
}

// Steps that end in one turn of the event loop share a commit, and each job waits for it.
function stepAndAddTogether(step) {
	let jobs = [];
	let added;
	return async (pool, { n, left }) => {
		const result = await callStep(pool, step, n);
		jobs.push({ n: result, left: left - 1 });
		added ??= nextTurn().then(() => {
			const batch = jobs;
			jobs = [];
			added = undefined;
			return addJobs(pool, batch);
		});
		await added;
	};
}

async function launch(settings, earlierStep, lastStep) {
	await freshDatabase();
	const pool = openPool(OWNER, POOL_SIZE);
	const runner = await startRunner({
		pgPool: pool,
		noHandleSignals: true,
		preset: { worker: { ...settings, logger } },
		taskList: {
			async chain(job) {
				await (job.left > 1 ? earlierStep : lastStep)(pool, job);
			},
		},
	});
	return {
		pool,
		add(count) {
			const jobs = range(count).map((n) => ({ n, left: STEPS }));
			return addJobs(pool, jobs);
		},
		async close() {
			await runner.stop();
			await pool.end();
		},
	};
}

export async function forSteps({ byHand = false } = {}) {
	let results;
	const settings = byHand ? FOR_STEPS_BY_HAND : FOR_STEPS;
	const earlierStep = (byHand ? stepAndAddTogether : stepAndAdd)("step");
	const { pool, add, close } = await launch(settings, earlierStep, async (pool, { n }) => {
		results.push(await callStep(pool, "step", n));
	});
	const isEmpty = async () => !(await firstRow(pool, "SELECT FROM graphile_worker.jobs LIMIT 1"));

	async function run(count) {
		results = [];
		// Runs follow each other sooner than autovacuum would come.
		await pool.query("VACUUM graphile_worker._private_jobs");
		const began = performance.now();
		await add(count);
		await until("graphile-worker", async () => results.length >= count && (await isEmpty()));
		const seconds = (performance.now() - began) / 1000;

		const sum = results.reduce((a, b) => a + b);
		assert.equal(sum, sumOfResults(count));
		return seconds;
	}
	return { run, close };
}

export async function forWakeUp() {
	const text = "SELECT pg_notify('done', app.stamp($1)::text)";
	const { add, close } = await launch(FOR_WAKE_UP, stepAndAdd("stamp"), (pool, { n }) =>
		pool.query({ name: "last", text }, [n]),
	);
	return sampler(() => add(1), close);
}
