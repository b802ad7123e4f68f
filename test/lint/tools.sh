# shellcheck shell=bash
# The files and the pinned tools that make lint and make format share.

# shellcheck source=test/lib/cluster.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib/cluster.sh"

CLANG_FORMAT=clang-format-14

# sources FIND_TEST...: the project's files that match, each ending in a NUL.
sources() {
	find . \( -name node_modules -o -type d -name '.?*' ! -name .ci \) -prune -o \
		-type f \( "$@" \) -printf '%P\0' | sort --zero-terminated
}

# each COMMAND...: runs it on the files that come from sources, if there are any.
each() {
	xargs --null --no-run-if-empty "$@"
}

clang_format() {
	need_command "$CLANG_FORMAT" "$CLANG_FORMAT"
	sources -name '*.[ch]' | each "$CLANG_FORMAT" "$@"
}

need_node_tools() {
	NODE_TOOLS=$WORK/node/node_modules/.bin
	[[ ! -d $NODE_TOOLS ]] || return 0
	need_command npm nodejs npm
	mkdir -p "$WORK/node"
	cp test/lint/package.json test/lint/package-lock.json "$WORK/node"
	npm_install "$WORK/node"
}

npm_install() {
	logged npm npm ci --prefix "$1" --prefer-offline --ignore-scripts --no-audit --no-fund
}

biome() {
	need_node_tools
	env --chdir=test "$NODE_TOOLS/biome" "$@"
}
