// Runs the chosen rows, then prints their table. The options are described in ./run.

import { createRoles, describeServer } from "./lib/database.js";
import { options } from "./lib/options.js";
import { printTable } from "./lib/report.js";

const engines = [];
const notes = [];
for (const name of options.engines) {
	const engine = await import(`./engines/${name}.js`);
	if (engine.missing) notes.push(`${engine.name} was skipped: ${engine.missing}.`);
	else engines.push(engine);
}
const wisp = engines.find((engine) => engine.name === "pg_wisp");
const peers = engines.filter((engine) => engine !== wisp);

await createRoles();
const server = await describeServer();

const sections = [];
for (const name of options.rows) {
	const row = await import(`./rows/${name}.js`);
	if (!wisp && !row.hasPeers) continue;
	const section = { title: row.title, lines: [] };
	sections.push(section);
	console.log(row.title);
	try {
		for await (const line of row.measure({ wisp, peers })) section.lines.push(line);
	} catch (error) {
		console.error(error);
		section.error = error.message;
	}
}

console.log(`\n${server}; medians of ${options.runs}\n`);
printTable(sections, notes);
// A failed row may leave connections and a peer's timers behind.
process.exit(sections.some((section) => section.error) ? 1 : 0);
