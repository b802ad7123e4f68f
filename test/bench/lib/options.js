// The environment's choices, as ../run describes them.

function refuse(message) {
	console.error(`error: ${message}`);
	process.exit(2);
}

function choose(variable, known) {
	const chosen = process.env[variable]?.match(/\S+/g) ?? known;
	const unknown = chosen.find((name) => !known.includes(name));
	if (unknown) refuse(`${variable} names "${unknown}"; choose from: ${known.join(" ")}`);
	return chosen;
}

const runs = Number(process.env.BENCH_RUNS || 3);
if (!Number.isInteger(runs) || runs < 1) refuse("BENCH_RUNS must be a positive integer");

export const options = {
	rows: choose("ONLY", ["steps", "wake-up", "calls", "waiting", "row-security"]),
	engines: choose("BENCH_ENGINES", ["wisp", "dbos", "absurd", "graphile"]),
	large: process.env.BENCH_LARGE !== "0",
	runs,
};
