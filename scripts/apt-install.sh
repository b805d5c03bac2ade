#!/bin/sh
# Installs Debian or Ubuntu packages, through sudo unless this is root.
set -e
if ! command -v apt-get >/dev/null; then
    echo "Install these with your system's package manager, then try again: $*" >&2
    exit 1
fi
sudo=$([ "$(id -u)" = 0 ] || echo sudo)
$sudo apt-get update -qq
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
