# shellcheck shell=bash
# Throwaway PostgreSQL clusters that run this checkout's pg_wisp. Nothing goes into the system's
# PostgreSQL, and any number of runs can share a checkout.
#
#   set -euo pipefail
#   source "$(dirname "$0")/../lib/cluster.sh"
#   need_packages hyperfine
#   stage_extension
#   create_cluster main "shared_buffers = 1GB"
#   start_cluster main
#   psql -c 'CREATE EXTENSION pg_wisp'
#
# Sourcing this file drops the caller's PG* variables, takes the EXIT trap (use at_exit) and sets:
#   ROOT   the checkout
#   WORK   a temporary directory: removed at exit, but kept and named after a failure
#   RUN    the part of it that the servers' user can write to
# It reads PG_CONFIG (the server to use), BUILD (a directory that keeps objects between runs) and
# WERROR (extra compiler flags). See also workspace.sh and packages.sh.

ROOT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
# shellcheck source=test/lib/workspace.sh
source "$ROOT/test/lib/workspace.sh"
# shellcheck source=test/lib/packages.sh
source "$ROOT/test/lib/packages.sh"

# A server built elsewhere may name a compiler that is not here, and warnings and headers that ours
# lacks. Prints the make arguments that correct this, one a line.
compiler_overrides() {
	local compiler flag flags=()
	compiler=$("$PG_CONFIG" --cc)
	[[ -n ${CC:-} ]] || ! has_command "${compiler%% *}" || return 0
	for flag in $("$PG_CONFIG" --cflags); do
		if [[ $flag != -W* ]] || "${CC:-cc}" -Wall -Werror "$flag" -E -xc /dev/null &>/dev/null; then
			flags+=("$flag")
		fi
	done
	printf '%s\n' "CC=${CC:-cc}" "CFLAGS=${flags[*]} -idirafter $ROOT/test/lib/include"
}

# make_extension ARGUMENT...: runs our Makefile outside the source tree. Call need_postgres first.
make_extension() {
	local overrides flavor directory
	mapfile -t overrides < <(compiler_overrides)
	# Objects are reused only by the same checkout, server and flags.
	flavor=$(cksum <<<"$ROOT $("$PG_CONFIG") ${CC:-} ${WERROR:-}")
	directory=${BUILD:-$WORK/build}/pg$PG_MAJOR-${flavor%% *}
	mkdir -p "$directory"
	flock "$directory" make --silent --jobs="$(nproc)" --directory="$directory" \
		--file="$ROOT/Makefile" PG_CONFIG="$PG_CONFIG" "${overrides[@]}" "$@"
}

# conda's builds do not look beside their programs: its installer writes the directories into them,
# in space reserved for that. Do the same to the copy.
relocate_stage() {
	local bin lib share
	bin=$STAGE$("$PG_CONFIG" --bindir) lib=$("$PG_CONFIG" --pkglibdir) share=$("$PG_CONFIG" --sharedir)
	[[ $("$bin/pg_config" --pkglibdir) != "$STAGE$lib" ]] || return 0
	stage=$STAGE lib=$lib share=$share perl -0777 -i -pe '
		my $room = length $ENV{stage};
		s/(?<=\0)(\Q$ENV{lib}\E|\Q$ENV{share}\E)\0{$room}(?=\0)/$ENV{stage}$1/g;
	' "$bin/postgres" "$bin/initdb" "$bin/pg_config"
	[[ $("$bin/pg_config" --pkglibdir) == "$STAGE$lib" ]] ||
		die "the server of $PG_CONFIG cannot run from another directory"
}

# stage_extension: installs what is missing, builds, and installs into a private copy of the server,
# whose programs then come first on PATH. Other extensions can go there too, with DESTDIR=$STAGE.
stage_extension() {
	local option directory
	need_postgres
	say "Building pg_wisp for $("$PG_CONFIG" --version)"
	# PostgreSQL finds its files relative to its programs, so the copy keeps the original's layout.
	STAGE=$WORK/stage
	for option in --bindir --pkglibdir --sharedir; do
		directory=$("$PG_CONFIG" "$option")
		mkdir -p "$STAGE$directory"
		cp -RP "$directory/." "$STAGE$directory"
	done
	find "$STAGE" -name 'pg_wisp[.-]*' -delete
	relocate_stage
	logged build make_extension --keep-going install DESTDIR="$STAGE" || die "could not build pg_wisp"
	chmod -R a+rX "$STAGE"
	PATH=$STAGE$("$PG_CONFIG" --bindir):$PATH
}

# create_cluster NAME ["setting = value"...]: UTF8, pg_wisp preloaded, on a private Unix socket.
# Its data is in $RUN/NAME/data and its log is $RUN/NAME/server.log.
create_cluster() {
	local home=$RUN/$1
	as_server_user mkdir "$home"
	logged initdb as_server_user initdb --pgdata="$home/data" --username=postgres --auth=trust \
		--encoding=UTF8 --locale=C --no-sync || die "could not create the cluster $1"
	configure_cluster "$1" "listen_addresses = ''" "port = 54329" \
		"unix_socket_directories = '$home'" "shared_preload_libraries = 'pg_wisp'" \
		"log_line_prefix = '%m [%p] %b %d '" "timezone = 'UTC'" "${@:2}"
}

# configure_cluster NAME "setting = value"...: takes effect at the next start or reload.
configure_cluster() {
	printf '%s\n' "${@:2}" >>"$RUN/$1/data/postgresql.conf"
}

# start_cluster NAME: starts it, and points clients at it.
start_cluster() {
	local home=$RUN/$1
	as_server_user pg_ctl start --silent --pgdata="$home/data" --log="$home/server.log" || {
		tail -n 40 "$home/server.log" >&2
		die "could not start the cluster $1"
	}
	use_cluster "$1"
}

# use_cluster NAME: exports PGHOST, PGPORT, PGUSER and PGDATABASE for a running cluster.
use_cluster() {
	PGPORT=$(sed -n 4p "$RUN/$1/data/postmaster.pid")
	export PGHOST=$RUN/$1 PGPORT PGUSER=postgres PGDATABASE=postgres
}

# stop_cluster NAME [MODE]: MODE is fast, by default, or immediate. Exiting stops all clusters.
stop_cluster() {
	as_server_user pg_ctl stop --silent --pgdata="$RUN/$1/data" --mode="${2:-fast}"
}

[[ -z ${BUILD:-} ]] || BUILD=$(realpath -m "$BUILD")
open_workspace
reset_environment
