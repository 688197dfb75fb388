#!/bin/sh
# Stands in for pipx, which runners come with: each program gets an environment of its own.
set -e
# shellcheck source=library.sh
. "$CI_HEAL_KIT/library.sh"

environment_of() {
    echo "$CI_HEAL_KIT/pipx/$(echo "$1" | sed 's/[^A-Za-z0-9._-].*//')"
}

install_package() {
    environment=$(environment_of "$1")
    [ -d "$installed/python/default" ] || missing "Python, which $1 needs. Install it on this machine."
    [ -d "$environment" ] || make_venv "$installed/python/default/bin/python3" "$environment"
    "$environment/bin/python" -I -m pip install --quiet "$1"
}

verb=${1-}
[ $# -eq 0 ] || shift
specification=''
while [ $# -gt 0 ]; do
    case $verb:$1 in
    *:--spec) specification=$2 && shift ;;
    *:--spec=*) specification=${1#*=} ;;
    *:--python) shift ;;
    *:-*) ;;
    install:*)
        install_package "$1"
        mkdir -p "$HOME/.local/bin"
        for program in "$environment"/bin/*; do
            case ${program##*/} in python* | pip | pip3* | [Aa]ctivate*) ;; *) ln -sf "$program" "$HOME/.local/bin/" ;; esac
        done
        ;;
    inject:*)
        environment=$(environment_of "$1")
        shift
        exec "$environment/bin/python" -I -m pip install --quiet "$@"
        ;;
    run:*)
        install_package "${specification:-$1}"
        program=$(environment_of "$1")
        shift
        exec "$environment/bin/${program##*/}" "$@"
        ;;
    esac
    shift
done
