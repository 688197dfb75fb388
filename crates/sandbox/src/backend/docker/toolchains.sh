#!/bin/sh
# Prints a line for each toolchain of the image: its language, its prefix and its version.
PATH=$CI_HEAL_MACHINE_PATH

describe() {
    language=$1
    shift
    program=$(command -v "$1") || return 0
    case $language in
    rust) prefix=$(rustc --print sysroot) ;;
    *) prefix=$(readlink -f "$program") && prefix=${prefix%/bin/*} ;;
    esac
    echo "$language $prefix $("$@" 2>&1 | head -n 1)"
}

describe rust rustc --version
describe python python3 --version
describe node node --version
describe go go version
describe java javac -version
