# shellcheck shell=bash
# Finds or installs what the make targets need. Sourced by cluster.sh.

OLDEST_POSTGRES=15

has_command() {
	command -v "$1" >/dev/null
}

has_package() {
	[[ $(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]
}

# apt_install [PACKAGE...]: refreshes the package lists, then installs.
apt_install() {
	local wanted=${*:-PostgreSQL with its development files} sudo=()
	has_command apt-get || die "this is not Debian or Ubuntu: install the equivalent of $wanted"
	if ((EUID != 0)); then
		has_command sudo || die "cannot install $wanted: run as root, or install sudo"
		sudo=(sudo)
	fi
	(($# == 0)) || say "Installing $*"
	logged apt "${sudo[@]}" "$ROOT/test/lib/apt-install" "$@" || die "could not install $wanted"
}

# need_packages PACKAGE...: installs those Debian packages that are missing.
need_packages() {
	local package missing=()
	for package; do
		has_package "$package" || missing+=("$package")
	done
	((${#missing[@]} == 0)) || apt_install "${missing[@]}"
}

# need_command COMMAND PACKAGE...: installs the packages, unless the command is on PATH.
need_command() {
	has_command "$1" || apt_install "${@:2}"
}

postgres_major() {
	"$1" --version | sed -E 's/^PostgreSQL ([0-9]+).*/\1/'
}

# Succeeds if this pg_config has a recent enough server, its headers and PGXS.
is_usable_postgres() {
	"$1" --version &>/dev/null &&
		(($(postgres_major "$1") >= OLDEST_POSTGRES)) &&
		[[ -x $("$1" --bindir)/postgres && -f $("$1" --pgxs) ]] &&
		[[ -f $("$1" --includedir-server)/postgres.h ]]
}

# Sets PG_CONFIG to the newest packaged server that is installed, or else to the distribution's own.
install_postgres() {
	local major
	major=$(compgen -G '/usr/lib/postgresql/*/bin/postgres' | cut -d/ -f5 | sort -n | tail -1) || true
	if [[ -z $major ]] || ((${major%.*} < OLDEST_POSTGRES)); then
		apt_install
		major=$(LC_ALL=C apt-cache depends postgresql | sed -nE 's/.*Depends: postgresql-([0-9]+)$/\1/p')
		((${major:-0} >= OLDEST_POSTGRES)) ||
			die "pg_wisp needs PostgreSQL $OLDEST_POSTGRES or later, and this distribution has" \
				"${major:-none}. Add the repository at https://wiki.postgresql.org/wiki/Apt," \
				"or set PG_CONFIG to a newer server's pg_config."
	fi
	need_packages "postgresql-$major" "postgresql-server-dev-$major"
	PG_CONFIG=/usr/lib/postgresql/$major/bin/pg_config
}

# need_postgres: gets a compiler and a server; sets PG_CONFIG (an absolute path) and PG_MAJOR.
need_postgres() {
	need_command make make
	need_command cc gcc libc6-dev
	if [[ -z ${PG_CONFIG:-} ]]; then
		PG_CONFIG=pg_config
		is_usable_postgres "$PG_CONFIG" || install_postgres
	fi
	is_usable_postgres "$PG_CONFIG" ||
		die "$PG_CONFIG is not PostgreSQL $OLDEST_POSTGRES or later with its server, headers and PGXS"
	PG_CONFIG=$(realpath --no-symlinks "$(command -v "$PG_CONFIG")")
	PG_MAJOR=$(postgres_major "$PG_CONFIG")
	# The packaged server's headers include these libraries' headers, without depending on them.
	if [[ $("$PG_CONFIG" --bindir) == "/usr/lib/postgresql/$PG_MAJOR/bin" ]]; then
		need_packages libc6-dev libssl-dev libkrb5-dev libicu-dev
	fi
}
