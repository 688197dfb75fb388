#!/bin/sh
# Stands in for nvm: it switches to a Node.js that is installed already.
set -e
# shellcheck source=library.sh
. "$CI_HEAL_KIT/library.sh"

case ${1-} in
install | use)
    version=${2:-$(tr -d '[:space:]' <.nvmrc)}
    case $version in --lts | lts/* | node | default) version=stable ;; esac
    [ -d "$installed/node/${version#v}" ] || missing "Node.js $version. Install it on this machine, or use actions/setup-node."
    exec ci-heal-use node "${version#v}"
    ;;
esac
