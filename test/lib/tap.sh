# shellcheck shell=bash
# Runs TAP tests. Sourced by test/run and test/lint/run.

# Prints where PostgreSQL::Test::Cluster is. A server built without it borrows a packaged server's.
tap_modules() {
	local directory
	for directory in "$(dirname "$("$PG_CONFIG" --pgxs)")/../test/perl" \
		/usr/lib/postgresql/*/lib/pgxs/src/test/perl; do
		if [[ -f $directory/PostgreSQL/Test/Cluster.pm ]]; then
			realpath "$directory"
			return
		fi
	done
	return 1
}

need_perl() {
	perl -MIPC::Run -MTest::More -e1 2>/dev/null || need_packages perl libipc-run-perl
}

# run_tap FILE...
run_tap() {
	local modules file out
	if ! modules=$(tap_modules); then
		for file; do
			report skipped "$file" "PostgreSQL::Test::Cluster is not installed"
		done
		return
	fi
	need_perl
	PATH=$PATH:/usr/sbin
	! grep --quiet --ignore-case pgbouncer "$@" || need_command pgbouncer pgbouncer

	# The tests run as the servers' user, in a copy of the checkout that it can read.
	mkdir "$WORK/checkout"
	tar --create --exclude=node_modules -- * | tar --extract --directory="$WORK/checkout"
	cp -RL "$modules" "$WORK/perl"
	chmod -R a+rX "$WORK/checkout" "$WORK/perl"

	# One prove for each file, so that a file that bails out does not stop the others.
	printf '%s\0' "$@" | as_server_user env --chdir="$WORK/checkout" \
		PERL5LIB="$WORK/checkout/test/lib:$WORK/perl" PG_REGRESS="$DRIVERS/regress/pg_regress" \
		PG_TEST_PORT_DIR="$RUN/ports" TIME_LIMIT="$TIME_LIMIT" \
		xargs --null --max-args=1 --max-procs=2 test/lib/prove-one "$RUN/tap"

	for file; do
		out=$RUN/tap/${file##*/}
		tally "$(<"$out/outcome")"
		[[ $(<"$out/outcome") == failed ]] || continue
		say "--- $file"
		# Without prove's own totals, which are for this file alone.
		grep -vE '^(Files=|Result:)' "$out/prove.log" || true
		show_log "$out"/tmp_check/log/*
	done
}
