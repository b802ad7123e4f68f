// The work that every engine does, and what the peers share in doing it.
//
// An engine exports its `name`, and two functions that each set it up in a fresh database:
//   forSteps()   returns {run(count), close()}; run returns the seconds that the tasks took
//   forWakeUp()  returns {sample(), close()}; sample returns {firstStep, done} in milliseconds

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, firstRow, OWNER } from "./database.js";
import { nextNotification, wallClock } from "./measure.js";

export const STEPS = 5;

// Task i starts from i and each step adds one, so a lost or repeated step changes this.
export function sumOfResults(count) {
	return (count * (count - 1)) / 2 + count * STEPS;
}

// Leaves time for all engines to go back to sleep, and varies so as not to beat with a poller.
export function idle() {
	return sleep(8 + Math.random() * 4);
}

// Calls one of the functions in sql/steps.sql, as a prepared statement.
export async function callStep(pool, name, n) {
	return (await firstRow(pool, { name, text: `SELECT app.${name}($1) AS n` }, [n])).n;
}

// No peer announces a task's end, so its own code does, without waiting for the engine to record it.
export function announce(pool, result) {
	return pool.query({ name: "announce", text: "SELECT pg_notify('done', $1)" }, [result]);
}

// A peer's side of Wake-up. `start` begins a task of app.stamp steps that announces its result.
export async function sampler(start, stop) {
	const listener = await connect(OWNER);
	await listener.query("LISTEN done");
	return {
		async sample() {
			await idle();
			const heard = nextNotification(listener);
			const began = wallClock();
			const [{ at, payload }] = await Promise.all([heard, start()]);
			return wakeUpTimes(began, Number(payload), at);
		},
		async close() {
			await listener.end();
			await stop();
		},
	};
}

export function wakeUpTimes(began, stamp, ended) {
	const firstStep = stamp / 1000 - began;
	const done = ended - began;
	assert.ok(
		firstStep > 0 && firstStep < done,
		"the first step ran between the start and the end",
	);
	return { firstStep, done };
}
