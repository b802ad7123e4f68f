// pg_wisp, on its default settings, as an ordinary role and under a grant.

import assert from "node:assert/strict";
import { APP, connect, firstRow } from "../lib/database.js";
import {
	countStates,
	countWrites,
	newestId,
	openEstate,
	RECIPES,
	SMALL,
	waitFor,
} from "../lib/estate.js";
import { inParallel, nextNotification, range, until, wallClock } from "../lib/measure.js";
import { idle, wakeUpTimes } from "../lib/work.js";

export const name = "pg_wisp";

// Starts tasks 0 to count - 1, `chunk` to a transaction, each chunk as the next actor in turn.
// Returns the last one started.
export async function startTasks(estate, recipe, count, { chunk = 100, clients = 1 } = {}) {
	const device = RECIPES[recipe].inputs.device_id ? `, 'device_id', i % ${estate.devices}` : "";
	const text = `
    SELECT wisp.start_task(recipe => '${recipe}', inputs => jsonb_build_object('n', i${device}),
                           grant_id => $2) AS id
    FROM wisp.act_as($1, mfa_at => now()), generate_series($3::integer, $4::integer) i`;
	let last;
	await inParallel(clients, range(Math.ceil(count / chunk)), async (index) => {
		estate.turn = ((estate.turn ?? 0) + 1) % estate.actors.length;
		const { person, grant } = estate.actors[estate.turn];
		const values = [person, grant, index * chunk, Math.min(count, (index + 1) * chunk) - 1];
		const { rows } = await estate.app.query({ name: `start_${recipe}`, text }, values);
		last = { person, id: rows.at(-1).id };
	});
	return last;
}

// Sleeps on one task at a time, since polling would take a core from the workers. Returns the time
// of the first look that found nothing left to run above `after`.
export async function waitForTasks(estate, after, last) {
	const text = `SELECT id, person FROM wisp_private.task
                WHERE id > $1 AND state::text IN ('queued', 'running') ORDER BY id DESC LIMIT 1`;
	let pending = last;
	let at;
	await until(
		"the tasks",
		async () => {
			if (pending) await waitFor(estate, pending.person, pending.id);
			at = performance.now();
			pending = await firstRow(estate.superuser, text, [after]);
			return !pending;
		},
		{ pause: 0 },
	);
	return at;
}

// Runs the tasks and verifies them. Returns the seconds from the first start to the last finish.
export async function runTasks(estate, recipe, count, how) {
	const steps = RECIPES[recipe].steps.length;
	const writes = recipe === "touches" || recipe === "readings";
	const tasksAfter = await newestId(estate, "task");
	const actionsAfter = await newestId(estate, "action");
	const writesBefore = writes && (await countWrites(estate));

	const began = performance.now();
	const last = await startTasks(estate, recipe, count, how);
	const ended = await waitForTasks(estate, tasksAfter, last);

	assert.deepEqual(await countStates(estate, "task", tasksAfter), { completed: count });
	const actions = await firstRow(
		estate.superuser,
		`SELECT count(*), count(*) FILTER (WHERE state::text = 'succeeded') AS succeeded,
            sum(result::text::integer)
     FROM wisp_private.action WHERE id > $1`,
		[actionsAfter],
	);
	// Step k of task i returns i + k.
	const sum = (count * steps * (count + steps)) / 2;
	assert.deepEqual(actions, { count: count * steps, succeeded: count * steps, sum });
	if (writes) assert.equal((await countWrites(estate)) - writesBefore, count * steps);
	return (ended - began) / 1000;
}

export async function forSteps({ recipe = "steps", ...how } = {}) {
	const estate = await openEstate(SMALL);
	return { run: (count) => runTasks(estate, recipe, count, how), close: estate.close };
}

export async function forWakeUp() {
	const estate = await openEstate(SMALL);
	const client = await connect(APP);
	const { person, grant } = estate.actors[0];

	async function start(name) {
		const text = `SELECT ${name}(recipe => 'stamps', inputs => '{"n": 0}', grant_id => $2) AS id
                  FROM wisp.act_as($1, mfa_at => now())`;
		return (await firstRow(client, { name, text }, [person, grant])).id;
	}

	async function timeFirstStep() {
		const after = await newestId(estate, "action");
		await idle();
		const began = wallClock();
		const id = await start("wisp.start_task");
		await idle();
		assert.equal(await waitFor(estate, person, id), "completed");
		const { stamps } = await firstRow(
			estate.superuser,
			`SELECT array_agg(result::text::jsonb #>> '{}') AS stamps
       FROM wisp_private.action WHERE id > $1 AND task_id = $2`,
			[after, id],
		);
		assert.deepEqual(stamps, Array(RECIPES.stamps.steps.length).fill(stamps[0]));
		return wakeUpTimes(began, Number(stamps[0]), wallClock()).firstStep;
	}

	async function timeDone() {
		await idle();
		const heard = nextNotification(
			client,
			(payload) => JSON.parse(payload).state === "completed",
		);
		const began = wallClock();
		const [{ at }] = await Promise.all([heard, start("app.start_and_listen")]);
		await client.query("UNLISTEN *");
		return at - began;
	}

	return {
		// Two tasks, because only a caller that wants the end pays for LISTEN.
		sample: async () => ({ firstStep: await timeFirstStep(), done: await timeDone() }),
		close: () => Promise.all([client.end(), estate.close()]),
	};
}
