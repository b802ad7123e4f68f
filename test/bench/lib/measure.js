// Clocks, medians and small ways to wait.

import { setTimeout as sleep } from "node:timers/promises";
import { options } from "./options.js";

export function range(count) {
	return Array.from({ length: count }, (_, index) => index);
}

export function percentile(values, fraction) {
	return values.toSorted((a, b) => a - b)[Math.ceil(values.length * fraction) - 1];
}

export function median(values) {
	return percentile(values, 0.5);
}

// Calls `run`, which returns named figures, once for each run. Returns the median of each figure.
export async function medians(label, run) {
	const results = [];
	for (const index of range(options.runs)) results.push(await run(index));
	const figures = Object.keys(results[0]).map((key) => {
		const values = results.map((result) => result[key]);
		console.log(`  ${label}, ${key}: ${values.map(format).join("  ")}`);
		return [key, median(values)];
	});
	return Object.fromEntries(figures);
}

export function format(value) {
	const digits = value >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
	return value.toLocaleString("en-US", digits);
}

// Date.now() has whole milliseconds only, so find the moment at which it ticks.
function wallClockOffset() {
	const offsets = range(5).map(() => {
		const before = Date.now();
		let now = before;
		while (now === before) now = Date.now();
		return now - performance.now();
	});
	// Being descheduled can only make an offset too small.
	return Math.max(...offsets);
}

const offset = wallClockOffset();

// Milliseconds on the same clock as the server's clock_timestamp().
export function wallClock() {
	return offset + performance.now();
}

// Calls work(item) for every item, `width` at a time.
export async function inParallel(width, items, work) {
	const queue = items.values();
	await Promise.all(
		range(width).map(async () => {
			for (const item of queue) await work(item);
		}),
	);
}

export async function until(what, condition, { pause = 2, seconds = 300 } = {}) {
	const deadline = performance.now() + seconds * 1000;
	while (!(await condition())) {
		if (performance.now() > deadline) throw new Error(`gave up waiting for ${what}`);
		await sleep(pause);
	}
}

// Resolves with the time and payload of the next notification that `wanted` accepts.
export function nextNotification(client, wanted = () => true) {
	return new Promise((resolve, reject) => {
		const timer = setTimeout(() => reject(new Error("no notification came in 30 s")), 30_000);
		client.on("notification", function hear({ payload }) {
			const at = wallClock();
			if (!wanted(payload)) return;
			clearTimeout(timer);
			client.off("notification", hear);
			resolve({ at, payload });
		});
	});
}
