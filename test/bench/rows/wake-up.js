// On an idle server: from just before the starting call to the first step's own reading of the
// clock, and to a listener hearing that five steps are done.

import { format, medians, percentile, range } from "../lib/measure.js";

export const title = "Wake-up";
export const hasPeers = true;

// Enough that the 99th percentile is not one stall of the disk.
const SAMPLES = 500;
const WARM_UP = 50;
const unit = "ms";

const FIGURES = [
	{ key: "first step, p50", measure: "firstStep", fraction: 0.5, faster: 1.5 },
	{ key: "first step, p99", measure: "firstStep", fraction: 0.99, faster: 1.5 },
	{ key: "5 steps heard, p50", measure: "done", fraction: 0.5, faster: 3 },
	{ key: "5 steps heard, p99", measure: "done", fraction: 0.99, faster: 3 },
];

async function latencies(engine) {
	const { sample, close } = await engine.forWakeUp();
	try {
		for (const _ of range(WARM_UP)) await sample();
		return await medians(engine.name, async () => {
			const samples = [];
			for (const _ of range(SAMPLES)) samples.push(await sample());
			return Object.fromEntries(
				FIGURES.map(({ key, measure, fraction }) => {
					const times = samples.map((times) => times[measure]);
					return [key, percentile(times, fraction)];
				}),
			);
		});
	} finally {
		await close();
	}
}

export async function* measure({ wisp, peers }) {
	const results = new Map();
	for (const engine of wisp ? [...peers, wisp] : peers) {
		results.set(engine, await latencies(engine));
	}

	for (const { key, faster } of FIGURES) {
		const time = (engine) => results.get(engine)[key];
		const line = (engine) => ({ label: `${key}: ${engine.name}`, value: time(engine), unit });
		yield* peers.map(line);
		if (!wisp) continue;
		const [best] = peers.toSorted((a, b) => time(a) - time(b));
		const ratio = best && time(best) / time(wisp);
		const comparison = best && {
			against: `${format(time(best))} (${best.name})`,
			ratio,
			target: `>= ${faster}x faster`,
			met: ratio >= faster,
		};
		yield { ...line(wisp), ...comparison };
	}
}
