// Connections, and the one database that each measurement starts afresh. Every engine uses the
// same driver and socket, as an ordinary role; the superuser only sets up and verifies.

import { readFile } from "node:fs/promises";
import pg from "pg";

export const DATABASE = "wisp_bench";
export const OWNER = "wisp_bench_owner";
export const APP = "wisp_bench_app";
export const SUPERUSER = process.env.PGUSER;

// Every count and time here fits a double exactly.
pg.types.setTypeParser(pg.types.builtins.INT8, Number);

export async function connect(user, database = DATABASE) {
	const client = new pg.Client({ user, database });
	// Replacing the database ends a failed row's connections, which must not end the run.
	client.on("error", () => {});
	await client.connect();
	return client;
}

export function openPool(user, max) {
	const pool = new pg.Pool({ user, database: DATABASE, max, idleTimeoutMillis: 0 });
	pool.on("error", () => {});
	pool.on("connect", (client) => client.on("error", () => {}));
	return pool;
}

export async function withClient(user, work, database = DATABASE) {
	const client = await connect(user, database);
	try {
		return await work(client);
	} finally {
		await client.end();
	}
}

// Works from another database, so that it leaves no trace in this one's statistics.
export function fromOutside(work) {
	return withClient(SUPERUSER, work, "postgres");
}

export async function firstRow(client, query, values) {
	return (await client.query(query, values)).rows[0];
}

export async function runScript(client, name) {
	await client.query(await readFile(new URL(`../sql/${name}.sql`, import.meta.url), "utf8"));
}

export function createRoles() {
	return fromOutside(async (client) => {
		for (const role of [OWNER, APP]) {
			const found = await firstRow(client, "SELECT FROM pg_roles WHERE rolname = $1", [role]);
			if (!found) await client.query(`CREATE ROLE ${role} LOGIN`);
		}
	});
}

// There is only ever one, so that no engine's workers or dead rows burden the next.
export async function freshDatabase() {
	await fromOutside(async (client) => {
		await client.query(`DROP DATABASE IF EXISTS ${DATABASE} WITH (FORCE)`);
		await client.query(`CREATE DATABASE ${DATABASE} OWNER ${OWNER} TEMPLATE template0`);
		await client.query("CHECKPOINT");
	});
	await withClient(OWNER, (client) => runScript(client, "steps"));
}

// After a bulk load, does now what the server would otherwise do during the measurement.
export function settle() {
	return withClient(SUPERUSER, async (client) => {
		await client.query("VACUUM (ANALYZE)");
		await client.query("CHECKPOINT");
	});
}

export async function describeServer() {
	const { rows } = await fromOutside((client) =>
		client.query(`SELECT name || ' ' || current_setting(name) AS setting FROM pg_settings
                  WHERE name IN ('fsync', 'synchronous_commit', 'shared_buffers', 'server_version')
                  ORDER BY name`),
	);
	return rows.map((row) => row.setting).join(", ");
}
