#!/bin/sh
# Stands in front of corepack, whose shims would go into a read-only toolchain.
set -e
# shellcheck source=library.sh
. "$CI_HEAL_KIT/library.sh"

corepack=$active/node/bin/corepack
if [ ! -x "$corepack" ]; then
    corepack=$CI_HEAL_KIT/corepack/bin/corepack
    [ -x "$corepack" ] || npm install --global --prefix "$CI_HEAL_KIT/corepack" corepack >&2
fi
case ${1-} in
enable | disable)
    mkdir -p "$CI_HEAL_KIT/npm/bin"
    exec "$corepack" "$@" --install-directory "$CI_HEAL_KIT/npm/bin"
    ;;
*) exec "$corepack" "$@" ;;
esac
