#!/bin/sh
# Stands in for rustup's proxies: runs the program of this name from the chosen toolchain.
set -e
# shellcheck source=library.sh
. "$CI_HEAL_KIT/library.sh"

case ${1-} in
+*)
    RUSTUP_TOOLCHAIN=${1#+}
    shift
    ;;
esac
RUSTUP_TOOLCHAIN=$(current_rust_toolchain)
export RUSTUP_TOOLCHAIN
program=$installed/rust/$RUSTUP_TOOLCHAIN/bin/${0##*/}
[ -x "$program" ] || missing "${0##*/} of Rust $RUSTUP_TOOLCHAIN. Add it with rustup component add."
exec "$program" "$@"
