#!/bin/sh
# Installs the system packages that are its arguments, as root, with the image's own package manager.
set -e
export PATH="$CI_HEAL_MACHINE_PATH" HOME=/root TMPDIR=/tmp DEBIAN_FRONTEND=noninteractive
unset SSL_CERT_FILE CURL_CA_BUNDLE

if command -v apt-get >/dev/null; then
    apt-get update
    apt-get install --yes -- "$@"
else
    apk add --no-cache -- "$@"
fi
