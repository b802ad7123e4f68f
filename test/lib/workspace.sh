# shellcheck shell=bash
# The temporary directory of one run, and its end. Sourced by cluster.sh.

SERVER_USER=nobody
exit_hooks=()

say() {
	printf '%s\n' "$*"
}

die() {
	printf 'error: %s\n' "$*" >&2
	exit 1
}

# logged NAME COMMAND...: runs it with its output in $WORK/log/NAME.log, shown only if it fails.
logged() {
	local log=$WORK/log/$1.log
	"${@:2}" >"$log" 2>&1 || {
		tail -n 200 "$log" >&2
		return 1
	}
}

# as_server_user COMMAND...: runs it in $RUN, unprivileged. It may be unable to read the checkout.
as_server_user() {
	local drop=()
	if ((EUID == 0)); then
		drop=(setpriv --reuid="$SERVER_USER" --regid="$(id -g "$SERVER_USER")" --clear-groups)
	fi
	env --chdir="${RUN:-/}" HOME="${RUN:-/}" TMPDIR="${RUN:-/}" "${drop[@]}" "$@"
}

# at_exit FUNCTION: calls it when the script ends, before the servers stop; the latest first.
at_exit() {
	exit_hooks=("$1" "${exit_hooks[@]}")
}

# close_workspace STATUS: stops every server under $RUN, and removes $WORK unless the run failed.
close_workspace() {
	local status=$1 hook pid_file
	trap '' INT TERM HUP PIPE
	for hook in "${exit_hooks[@]}"; do
		"$hook" || true
	done
	while IFS= read -r pid_file; do
		as_server_user pg_ctl stop --mode=immediate --pgdata="${pid_file%/*}" &>/dev/null || true
	done < <(find "$RUN" -name postmaster.pid 2>/dev/null)
	if ((status == 0)) || [[ -n ${interrupted:-} ]]; then
		rm -rf "$WORK"
	else
		say "Logs and data are kept in $WORK" >&2
	fi
}

open_workspace() {
	local parent=${TMPDIR:-/tmp}
	unset RUN interrupted
	# The servers must be able to reach it, and a socket's path is short.
	if ((${#parent} > 40)) || ! as_server_user test -x "$parent"; then
		parent=/tmp
	fi
	umask 022
	WORK=$(realpath "$(mktemp -d "$parent/pg_wisp.XXXXXX")")
	RUN=$WORK/run
	trap 'close_workspace $?' EXIT
	trap 'interrupted=yes; exit 130' INT TERM HUP PIPE
	chmod 755 "$WORK"
	mkdir "$WORK/log"
	mkdir --mode=700 "$RUN"
	((EUID != 0)) || chown "$SERVER_USER" "$RUN"
}

# Nothing of the caller's may choose a server, change psql's output or steer our own make.
reset_environment() {
	local name
	for name in "${!PG@}" "${!PSQL@}"; do
		[[ $name == PG_CONFIG ]] || unset "$name"
	done
	unset MAKEFLAGS MFLAGS MAKELEVEL MAKEOVERRIDES LANGUAGE "${!LC_@}"
	export LANG=C.UTF-8 PSQLRC=/dev/null PGHOST=$RUN
}
