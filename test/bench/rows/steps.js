// Steps a second over 5,000 tasks of 5 dependent steps, from the first start to the last finish.

import { OWNER, settle, withClient } from "../lib/database.js";
import { LARGE, openEstate } from "../lib/estate.js";
import { format, medians, range } from "../lib/measure.js";
import { options } from "../lib/options.js";
import { STEPS } from "../lib/work.js";

export const title = "Steps";
export const hasPeers = true;

const TASKS = 5000;
const WARM_UP = 500;
const HISTORY = 1_000_000;
const HISTORY_WAVE = 50_000;
const ONE_BY_ONE = { chunk: 1, clients: 4 };
const unit = "steps/s";

async function rate(label, run) {
	await run(WARM_UP);
	const figures = await medians(label, async () => ({
		[unit]: (TASKS * STEPS) / (await run(TASKS)),
	}));
	return { label, unit, value: figures[unit] };
}

async function rateOf(label, engine, how, around = (work) => work()) {
	const { run, close } = await engine.forSteps(how);
	try {
		return await around(() => rate(label, run));
	} finally {
		await close();
	}
}

// One snapshot spans all the runs, as a long report or a dump would.
function underOldSnapshot(work) {
	return withClient(OWNER, async (client) => {
		await client.query(
			"BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM app.devices LIMIT 1",
		);
		return work();
	});
}

function compare(line, other, least) {
	if (!other) return line;
	const ratio = line.value / other.value;
	const against = `${format(other.value)} (${other.short ?? other.label})`;
	const goal = least && { target: `>= ${least}x`, met: ratio >= least };
	return { ...line, against, ratio, ...goal };
}

async function* largeEstate(wisp, inBulk, oneByOne) {
	const began = performance.now();
	const estate = await openEstate(LARGE);
	for (const _ of range(HISTORY / HISTORY_WAVE)) {
		await wisp.runTasks(estate, "one_step", HISTORY_WAVE, { clients: 2 });
	}
	await settle();
	console.log(`  built the large estate in ${format((performance.now() - began) / 1000)} s`);

	const on = (how) => (count) => wisp.runTasks(estate, "steps", count, how);
	yield compare(await rate("large estate, 50 grants", on({})), inBulk, 0.8);
	yield compare(await rate("large estate, one by one, 5,000 grants", on(ONE_BY_ONE)), oneByOne);
	await estate.close();
}

export async function* measure({ wisp, peers }) {
	let best;
	for (const peer of peers) {
		const line = await rateOf(peer.name, peer);
		if (!best || line.value > best.value) best = line;
		yield line;
	}
	const unusual = [];
	for (const peer of peers.filter((peer) => peer.beyondManual)) {
		unusual.push(await rateOf(peer.beyondManual.label, peer, peer.beyondManual.how));
	}
	yield* unusual;
	if (!wisp) return;

	const inBulk = await rateOf("pg_wisp, started 100 to a transaction", wisp);
	inBulk.short = "trivial steps";
	yield compare(inBulk, best, 10);
	for (const line of unusual) {
		yield compare({ ...inBulk, label: "the same" }, { ...line, short: "batched by hand" });
	}
	const oneByOne = await rateOf("started one by one, by 4 clients", wisp, ONE_BY_ONE);
	oneByOne.short = "one by one";
	yield compare(oneByOne, best);
	const inserting = await rateOf("each step inserts a host row", wisp, { recipe: "readings" });
	yield compare(inserting, inBulk, 0.5);
	const updating = await rateOf("each checks a target and updates it", wisp, {
		recipe: "touches",
	});
	yield compare(updating, inBulk, 0.5);
	yield compare(await rateOf("an old snapshot is open", wisp, {}, underOldSnapshot), inBulk, 0.5);
	if (options.large) yield* largeEstate(wisp, inBulk, oneByOne);
}
