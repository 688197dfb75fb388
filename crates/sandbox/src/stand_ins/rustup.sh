#!/bin/sh
# Stands in for rustup: it installs nothing, and succeeds where the need is met already.
set -e
# shellcheck source=library.sh
. "$CI_HEAL_KIT/library.sh"

components='' targets='' operands=''
[ "${1-}" != run ] || {
    RUSTUP_TOOLCHAIN=$2
    export RUSTUP_TOOLCHAIN
    shift 2
    exec "$@"
}
while [ $# -gt 0 ]; do
    case $1 in
    +*) RUSTUP_TOOLCHAIN=${1#+} ;;
    --toolchain=*) RUSTUP_TOOLCHAIN=${1#*=} ;;
    --toolchain) RUSTUP_TOOLCHAIN=$2 && shift ;;
    -c | --component) components="$components $2" && shift ;;
    -t | --target) targets="$targets $2" && shift ;;
    --profile) shift ;;
    -*) ;;
    *) operands="$operands $1" ;;
    esac
    shift
done

# shellcheck disable=SC2086 # The operands are meant to be split.
set -- $operands
case "${1-} ${2-}" in
"component add") shift 2 && components=$* ;;
"target add" | "target install") shift 2 && targets=$* ;;
"toolchain install" | "toolchain add") RUSTUP_TOOLCHAIN=${3-} ;;
"install "* | "update "*) RUSTUP_TOOLCHAIN=${2-} ;;
"default "?*) exec ci-heal-use rust "$(rust_toolchain "$2")" ;;
"override set" | "override add") exec ci-heal-use rust "$(rust_toolchain "$3")" ;;
"which "*) echo "$installed/rust/$(current_rust_toolchain)/bin/$2" ;;
"toolchain list") ls "$installed/rust" ;;
"show "* | "default " | " ") current_rust_toolchain ;;
esac

toolchain=$(current_rust_toolchain)
prefix=$installed/rust/$toolchain
for component in $(echo "$components" | tr ',' ' '); do
    grep -q "^${component%-preview}" "$prefix/lib/rustlib/components" 2>/dev/null || [ -x "$prefix/bin/cargo-$component" ] ||
        [ -x "$prefix/bin/$component" ] || missing "the component $component of Rust $toolchain. Add it with rustup component add."
done
for target in $(echo "$targets" | tr ',' ' '); do
    [ -d "$prefix/lib/rustlib/$target" ] || missing "the target $target of Rust $toolchain. Add it with rustup target add."
done
