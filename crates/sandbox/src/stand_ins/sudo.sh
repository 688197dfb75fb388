#!/bin/sh
# Stands in for sudo: runs the command as the same ordinary user.
set -e

while [ $# -gt 0 ]; do
    case $1 in
    -u | -g) shift 2 ;;
    -*) shift ;;
    *) exec env "$@" ;;
    esac
done
