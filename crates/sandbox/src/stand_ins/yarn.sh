#!/bin/sh
# Runners come with Yarn 1. This installs it when it is first used.
set -e
# shellcheck source=library.sh
. "$CI_HEAL_KIT/library.sh"

yarn=$CI_HEAL_KIT/yarn/bin/yarn
[ -x "$yarn" ] || npm install --global --prefix "$CI_HEAL_KIT/yarn" yarn@1 >/dev/null
exec "$yarn" "$@"
