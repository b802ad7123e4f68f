// The final table. A line is {label, value, unit, [against, ratio, target, met]}.

import { format } from "./measure.js";

function formatLine({ label, value, unit, against = "", ratio, target = "", met }) {
	const figure = value === undefined ? "" : `${format(value)} ${unit}`;
	const verdict = { true: "met", false: "MISSED" }[met] ?? "";
	return [`  ${label}`, figure, against, ratio ? `${ratio.toFixed(2)}x` : "", target, verdict];
}

export function printTable(sections, notes) {
	const table = [["", "Figure", "Against", "Ratio", "Target", ""]];
	for (const { title, lines } of sections) table.push([title], ...lines.map(formatLine));
	const widths = table[0].map((_, at) => Math.max(...table.map((row) => row[at]?.length ?? 0)));
	for (const row of table) {
		const cells = row.map((cell, at) =>
			at === 1 || at === 3 ? cell.padStart(widths[at]) : cell.padEnd(widths[at]),
		);
		console.log(cells.join("  ").trimEnd());
	}

	const lines = sections.flatMap((section) => section.lines);
	const count = (met) => lines.filter((line) => line.met === met).length;
	console.log();
	for (const note of notes) console.log(note);
	for (const { title, error } of sections) if (error) console.log(`${title} FAILED: ${error}`);
	console.log(`${count(true)} targets met, ${count(false)} missed`);
}
