#!/bin/sh
# Stands in for apt: it installs nothing, and succeeds where the packages are there already.
set -e
# shellcheck source=library.sh
. "$CI_HEAL_KIT/library.sh"

is_there() {
    dpkg-query --show --showformat '${db:Status-Abbrev} ${Package} ${Provides} \n' 2>/dev/null |
        grep '^ii' | tr ',' ' ' | grep -qF " $1 " || command -v "$1" >/dev/null
}

installs='' absent=''
while [ $# -gt 0 ]; do
    case $1 in
    -o | -t) shift ;;
    -*) ;;
    install) installs=yes ;;
    *) [ -z "$installs" ] || is_there "${1%%[=/]*}" || absent="$absent $1" ;;
    esac
    shift
done
[ -z "$absent" ] || missing "the system packages$absent. Install them on this machine, or use the Docker sandbox."
