# shellcheck shell=bash
# Runs regression scripts and isolation specs. Sourced by test/run.

# Roles, ALTER SYSTEM and worker slots belong to a cluster, so each test gets a new one.
start_fresh_cluster() {
	if [[ ! -d $RUN/pristine ]]; then
		create_cluster regress "fsync = off" "max_prepared_transactions = 10" \
			"wisp.tasks_enabled = on" "wisp.service_recovery_enabled = on"
		mv "$RUN/regress/data" "$RUN/pristine"
	fi
	rm -rf "$RUN/regress/data" "$RUN/regress/server.log"
	cp -a "$RUN/pristine" "$RUN/regress/data"
	start_cluster regress
}

# A spec cannot include a file, so it names its fixtures in comments: "# \i test/lib/estate.sql".
prepare_database() {
	{
		printf '%s\n' 'CREATE DATABASE regression;' '\connect regression' 'CREATE EXTENSION pg_wisp;'
		[[ $1 != *.spec ]] || sed -n 's/^# \(\\i \)/\1/p' "$1"
	} | psql --no-psqlrc --quiet --set=ON_ERROR_STOP=1
}

# run_driver FILE DRIVER DIRECTORY: fails only if the test did not run to its end.
run_driver() {
	local name=${1##*/} status=0
	prepare_database "$1" || return
	timeout --foreground "$TIME_LIMIT" "$2" --use-existing --dbname=regression --bindir= \
		--inputdir="$3" --outputdir="$3" "${name%.*}" || status=$?
	((status != 124)) || say "Stopped after $TIME_LIMIT s."
	((status <= 1)) && ! grep -E 'terminated by signal|PANIC:' "$RUN/regress/server.log" &&
		! grep --quiet 'test process exited' "$3/driver.log"
}

# run_regress FILE DRIVER EXPECTED_DIRECTORY
run_regress() {
	local file=$1 driver=$DRIVERS/$2 name=${1##*/} finished=yes
	local out=$WORK/results/$name expected=$3/${name%.*}.out
	local actual=$out/results/${name%.*}.out
	if [[ ! -x $driver ]]; then
		report skipped "$file" "this server has no ${driver##*/}"
		return
	fi

	mkdir -p "$out/expected"
	ln -s "$ROOT/sql" "$ROOT/test/specs" "$out"
	# The driver gives up without an expected file. We compare, so that ACCEPT can start one.
	touch "$out/expected/${name%.*}.out"
	start_fresh_cluster
	run_driver "$file" "$driver" "$out" >"$out/driver.log" 2>&1 || finished=
	stop_cluster regress immediate || finished=
	mv "$RUN/regress/server.log" "$out"

	if [[ -n $finished ]] && cmp --silent "$expected" "$actual"; then
		report passed "$file"
		return
	fi
	if [[ -n $finished && -n ${ACCEPT:-} ]]; then
		report passed "$file" "accepted as $expected"
		diff --unified --new-file "$expected" "$actual" || true
		install -D --mode=644 "$actual" "$expected"
		return
	fi
	report failed "$file"
	[[ ! -f $actual ]] || diff --unified --new-file "$expected" "$actual" || true
	[[ -n $finished ]] || show_log "$out/driver.log"
	show_log "$out/server.log"
}
