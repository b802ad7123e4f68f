// What a call adds to the application's transaction: pgbench, one client, against a one-row insert.
// The workers run meanwhile, as they would.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { APP, DATABASE, firstRow } from "../lib/database.js";
import { countStates, countWrites, newestId, openEstate, SMALL } from "../lib/estate.js";
import { format, medians, until } from "../lib/measure.js";

export const title = "Calls";

const CALLS = 5000;
const WITHIN = 3;
const unit = "ms";

// Returns the mean milliseconds of a transaction. In it, :n counts from 1.
async function pgbench({ actors: [{ person, grant }] }, ...statements) {
	const running = promisify(execFile)("pgbench", [
		...["--no-vacuum", "--protocol=prepared", `--transactions=${CALLS}`, "--file=-"],
		...["--define=n=0", `--define=person=${person}`, `--define=grant=${grant}`],
		...[`--username=${APP}`, DATABASE],
	]);
	running.child.stdin.end(`\\set n :n + 1\n${["BEGIN", ...statements, "COMMIT"].join(";\n")};\n`);
	const { stdout } = await running;
	return 1000 / Number(stdout.match(/^tps = ([\d.]+)/m)[1]);
}

function timeCall(estate, statement) {
	return pgbench(estate, "SELECT wisp.act_as(:person, mfa_at => now())", statement);
}

// Also leaves the server idle for the next measurement.
async function expectAll(estate, table, after, state) {
	let states;
	const isDrained = async () => {
		states = await countStates(estate, table, after);
		return !states.queued && !states.running;
	};
	await until(`each ${table} to end`, isDrained, { pause: 50 });
	assert.deepEqual(states, { [state]: CALLS });
}

async function insert(estate) {
	await estate.superuser.query("TRUNCATE app.log");
	const time = await pgbench(estate, "INSERT INTO app.log VALUES (:n, :person)");
	assert.equal((await firstRow(estate.superuser, "SELECT count(*) FROM app.log")).count, CALLS);
	return time;
}

async function startTask(estate) {
	const after = await newestId(estate, "task");
	const time = await timeCall(
		estate,
		`SELECT wisp.start_task(recipe => 'steps', inputs => '{"n": 0}', grant_id => :grant)`,
	);
	await expectAll(estate, "task", after, "completed");
	return time;
}

async function callTool(estate) {
	const after = await newestId(estate, "action");
	const time = await timeCall(
		estate,
		`SELECT wisp.call_tool(name => 'step', arguments => '{"n": 0}', grant_id => :grant)`,
	);
	await expectAll(estate, "action", after, "succeeded");
	return time;
}

// pgbench has no arrays, so the timed statement finds its approval by number in a plain table.
async function proposeCalls({ app, superuser, actors: [{ person, grant }] }) {
	await app.query(
		`SELECT wisp.call_tool(name => 'ask_to_touch', grant_id => $2,
                           arguments => jsonb_build_object('device_id', i, 'n', i))
     FROM wisp.act_as($1), generate_series(0, $3 - 1) i`,
		[person, grant, CALLS],
	);
	await superuser.query(`
    SELECT wisp.act_as('${person}');
    DROP TABLE IF EXISTS app.pending;
    CREATE TABLE app.pending AS
      SELECT row_number() OVER (ORDER BY id) AS n, id, digest
      FROM wisp.approvals WHERE state = 'pending';
    ALTER TABLE app.pending ADD PRIMARY KEY (n);
    GRANT SELECT ON app.pending TO ${APP}`);
}

async function approve(estate) {
	const after = await newestId(estate, "action");
	const touches = await countWrites(estate);
	await proposeCalls(estate);
	await expectAll(estate, "action", after, "pending_approval");
	const time = await timeCall(
		estate,
		"SELECT wisp.approve(id, digest) FROM app.pending WHERE n = :n",
	);
	await expectAll(estate, "action", after, "succeeded");
	assert.equal((await countWrites(estate)) - touches, CALLS);
	return time;
}

export async function* measure() {
	const estate = await openEstate(SMALL);
	await estate.superuser.query(`CREATE TABLE app.log (id bigint PRIMARY KEY, person text);
                                GRANT INSERT ON app.log TO ${APP}`);
	// Taking turns spreads any drift of the machine over all four.
	const { baseline, ...calls } = await medians(unit, async () => ({
		baseline: await insert(estate),
		start_task: await startTask(estate),
		call_tool: await callTool(estate),
		approve: await approve(estate),
	}));
	await estate.close();

	const against = `${format(baseline)} (one insert)`;
	for (const [label, value] of Object.entries(calls)) {
		const ratio = value / baseline;
		yield { label, value, unit, against, ratio, target: `<= ${WITHIN}x`, met: ratio <= WITHIN };
	}
}
