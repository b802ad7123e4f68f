// A database with pg_wisp and some tenants, built through the public functions.

import assert from "node:assert/strict";
import {
	APP,
	connect,
	firstRow,
	freshDatabase,
	OWNER,
	openPool,
	runScript,
	SUPERUSER,
	withClient,
} from "./database.js";
import { inParallel, range } from "./measure.js";
import { STEPS } from "./work.js";

// Organizations and people are per partner. Each person has one grant.
export const SMALL = { partners: 1, organizations: 10, people: 1, devices: 5000 };
export const LARGE = { partners: 1000, organizations: 20, people: 10, devices: 1_000_000 };

const CLIENTS = 4;
const EVERYTHING = { permissions: ["*"], organizations: "all" };

function chain(tool, length, { onDevice = false } = {}) {
	const integer = { type: "integer" };
	return {
		inputs: onDevice ? { n: integer, device_id: integer } : { n: integer },
		steps: range(length).map((index) => ({
			name: `s${index + 1}`,
			tool,
			arguments: {
				n: { $from: index === 0 ? "$.inputs.n" : `$.steps.s${index}` },
				...(onDevice && { device_id: { $from: "$.inputs.device_id" } }),
			},
		})),
	};
}

export const RECIPES = {
	steps: chain("step", STEPS),
	stamps: chain("stamp", STEPS),
	readings: chain("add_reading", STEPS),
	touches: chain("touch", STEPS, { onDevice: true }),
	one_step: chain("step", 1),
	ask: chain("ask_to_touch", 1, { onDevice: true }),
};

async function install(superuser, devices, organizations) {
	await superuser.query(`CREATE EXTENSION pg_wisp;
                         GRANT wisp_admin TO ${OWNER};
                         GRANT wisp_app TO ${APP}`);
	const { enabled } = await firstRow(
		superuser,
		"SELECT current_setting('wisp.tasks_enabled')::boolean AS enabled",
	);
	assert.ok(enabled, "wisp.tasks_enabled must be on");
	await withClient(OWNER, async (owner) => {
		await runScript(owner, "application");
		await owner.query(
			`INSERT INTO app.devices
       SELECT i, i % $2 + 1, 'Device ' || i FROM generate_series(0, $1 - 1) i`,
			[devices, organizations],
		);
		for (const [name, definition] of Object.entries(RECIPES)) {
			await owner.query("SELECT wisp.register_recipe(name => $1, definition => $2)", [
				name,
				definition,
			]);
		}
	});
}

async function addPartner(app, index, organizations) {
	const partner = `partner-${index}`;
	await app.query("SELECT wisp.put_partner(id => $1, name => $1, plan => 'pro')", [partner]);
	await app.query(
		`SELECT wisp.put_organization(id => i::text, partner => $1, name => 'Organization ' || i)
     FROM generate_series($2::integer, $3::integer) i`,
		[partner, index * organizations + 1, (index + 1) * organizations],
	);
}

// Returns an actor: a person, with a grant over all of that reach.
export async function addActor(app, person, reach, partnerIndex = 0) {
	await app.query("SELECT wisp.put_person(id => $1, partner => $2, name => $1, reach => $3)", [
		person,
		`partner-${partnerIndex}`,
		JSON.stringify(reach),
	]);
	const { id } = await firstRow(
		app,
		"SELECT wisp.create_grant() AS id FROM wisp.act_as($1, mfa_at => now())",
		[person],
	);
	return { person, grant: id };
}

// Returns {app, superuser, actors, devices, close()}. Neighbouring actors have different partners.
export async function openEstate({ partners, organizations, people, devices }) {
	await freshDatabase();
	const superuser = await connect(SUPERUSER);
	await install(superuser, devices, partners * organizations);

	const app = openPool(APP, CLIENTS);
	const actors = [];
	await inParallel(CLIENTS, range(partners), (index) => addPartner(app, index, organizations));
	await inParallel(CLIENTS, range(partners * people), async (index) => {
		actors[index] = await addActor(app, `person-${index}`, EVERYTHING, index % partners);
	});
	return {
		app,
		superuser,
		actors,
		devices,
		close: () => Promise.all([app.end(), superuser.end()]),
	};
}

// Returns the state of a task or action, once it has ended or needs a person.
export async function waitFor({ app }, person, id) {
	const text = "SELECT wisp.wait_for($2) AS state FROM wisp.act_as($1)";
	return (await firstRow(app, { name: "wait_for", text }, [person, id])).state;
}

// The newest id in one of our tables. Ids are ordered by time, so later rows are above it.
export async function newestId({ superuser }, table) {
	const row = await firstRow(
		superuser,
		`SELECT id FROM wisp_private.${table} ORDER BY id DESC LIMIT 1`,
	);
	return row?.id ?? "00000000-0000-0000-0000-000000000000";
}

// How many rows above that id are in each state.
export async function countStates({ superuser }, table, after) {
	const { rows } = await superuser.query(
		`SELECT state::text, count(*) FROM wisp_private.${table} WHERE id > $1 GROUP BY 1`,
		[after],
	);
	return Object.fromEntries(rows.map((row) => [row.state, row.count]));
}

export async function countWrites({ superuser }) {
	const text = `SELECT (SELECT sum(touches) FROM app.devices) + (SELECT count(*) FROM app.readings)
                AS count`;
	return (await firstRow(superuser, text)).count;
}
