// Queries on a guarded table against a hand-written WHERE on an unguarded copy. Both are timed
// inside a tool, by the tool. The hand-written ids are constants, which is the planner's best case.

import assert from "node:assert/strict";
import { firstRow, OWNER, runScript, settle, withClient } from "../lib/database.js";
import { addActor, openEstate, waitFor } from "../lib/estate.js";
import { format, medians, range } from "../lib/measure.js";

export const title = "Row security";

const WITHIN = 1.2;
const ALLOWANCE_MS = 0.15;
const unit = "ms";

const ALL = range(1000).map((index) => index + 1);
const FIFTY = ALL.filter((id) => id % 20 === 0);
const among = (ids) => `org_id = ANY ('{${ids}}')`;
const each = (ids, sites) => Object.fromEntries(ids.map((id) => [id, sites]));

const REACHES = {
	fifty: {
		label: "50 organizations",
		organizations: each(FIFTY, "all"),
		where: among(FIFTY),
		rows: 50_000,
	},
	site: {
		label: "one site of each",
		organizations: each(FIFTY, ["site-1"]),
		where: `${among(FIFTY)} AND site = 'site-1'`,
		rows: 12_500,
	},
	all: { label: "all 1,000", organizations: "all", where: among(ALL), rows: 1_000_000 },
};

// Each gives one number. The key changes with the repetition `i`, and is within every reach.
const QUERIES = {
	count: (table, where) => `SELECT count(*) FROM ${table} WHERE ${where}`,
	top_50: (table, where) =>
		`SELECT sum(id) FROM (SELECT id FROM ${table} WHERE ${where}
                          ORDER BY opened_at DESC LIMIT 50) newest`,
	key_lookup: (table, where) =>
		`SELECT length(subject) FROM ${table}
     WHERE id = i % 250 * 4000 + i % 50 * 20 + 1019 AND ${where}`,
};

// The first, untimed repetition plans the query and gives the answer to compare.
async function addTool(owner, name, query) {
	await owner.query(`
    CREATE FUNCTION app.${name}() RETURNS jsonb LANGUAGE plpgsql AS $$
    DECLARE
      i bigint := 0;
      answer bigint;
      latest bigint;
      began timestamptz;
    BEGIN
      ${query} INTO STRICT answer;
      began := clock_timestamp();
      WHILE i < 3 OR clock_timestamp() < began + interval '200 ms' LOOP
        i := i + 1;
        ${query} INTO STRICT latest;
      END LOOP;
      RETURN jsonb_build_object('answer', answer,
                                'ms', date_part('epoch', clock_timestamp() - began) * 1000 / i);
    END $$;
    SELECT wisp.register_tool(name => '${name}', description => 'Time a query.', tier => 1,
      permission => 'tickets:read', handler => 'app.${name}', targets => '{}')`);
}

async function callTool(estate, { person, grant }, name) {
	const { id } = await firstRow(
		estate.app,
		"SELECT wisp.call_tool(name => $3, arguments => '{}', grant_id => $2) AS id FROM wisp.act_as($1)",
		[person, grant, name],
	);
	assert.equal(await waitFor(estate, person, id), "succeeded", `${name} must succeed`);
	const text = "SELECT result::text::jsonb AS result FROM wisp_private.action WHERE id = $1";
	return (await firstRow(estate.superuser, text, [id])).result;
}

async function compare(estate, actor, reach, query) {
	const label = `${query.replace("_", " ")}, ${REACHES[reach].label}`;
	// Tools of their own, so that no plan made for one reach serves another.
	const tool = `${query}_${reach}`;
	await withClient(OWNER, async (owner) => {
		await addTool(owner, `${tool}_guarded`, QUERIES[query]("app.tickets", "true"));
		await addTool(
			owner,
			`${tool}_plain`,
			QUERIES[query]("app.plain_tickets", REACHES[reach].where),
		);
	});

	const times = await medians(label, async () => {
		const guarded = await callTool(estate, actor, `${tool}_guarded`);
		const plain = await callTool(estate, actor, `${tool}_plain`);
		assert.equal(guarded.answer, plain.answer);
		if (query === "count") assert.equal(guarded.answer, REACHES[reach].rows);
		return { guarded: guarded.ms, plain: plain.ms };
	});
	return {
		label,
		value: times.guarded,
		unit,
		against: `${format(times.plain)} (hand-written)`,
		ratio: times.guarded / times.plain,
		target: `<= ${WITHIN}x + ${ALLOWANCE_MS} ms`,
		met: times.guarded <= times.plain * WITHIN + ALLOWANCE_MS,
	};
}

export async function* measure() {
	const estate = await openEstate({ partners: 1, organizations: 1000, people: 0, devices: 0 });
	await withClient(OWNER, (owner) => runScript(owner, "tickets"));
	await settle();
	for (const [reach, { organizations }] of Object.entries(REACHES)) {
		const actor = await addActor(estate.app, reach, [
			{ permissions: ["ai_agents:*"], organizations: "all" },
			{ permissions: ["tickets:read"], organizations },
		]);
		for (const query of Object.keys(QUERIES)) yield await compare(estate, actor, reach, query);
	}
	await estate.close();
}
