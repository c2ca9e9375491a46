#!/bin/sh
# Runs a command in a network namespace that a virtual cable joins to a second, and prints the bytes that crossed.
# Start it under `unshare --net`. As mpirun's stand-in for ssh, it runs a command in the second, as a login would.
set -eu
if [ "${1:-}" = 10.9.0.2 ]; then
    shift
    exec nsenter --target "$OTHER_MACHINE" --net --uts \
        env -i HOME="$HOME" PATH="$PATH" TMPDIR="${TMPDIR:-/tmp}" LD_LIBRARY_PATH="${LD_LIBRARY_PATH:-}" sh -c "$*"
fi

unshare --net --uts sleep 3600 &
export OTHER_MACHINE=$!
trap 'kill $OTHER_MACHINE' EXIT
while [ "$(readlink /proc/$OTHER_MACHINE/ns/uts)" = "$(readlink /proc/self/ns/uts)" ]; do sleep 0.1; done
ip link set lo up
ip link add name cable type veth peer name cable netns "$OTHER_MACHINE"
ip address add 10.9.0.1/24 dev cable
ip link set cable up
nsenter --target "$OTHER_MACHINE" --net --uts \
    sh -ec 'hostname second; ip link set lo up; ip address add 10.9.0.2/24 dev cable; ip link set cable up'
"$@"
awk '$1 == "cable:" { print "crossed", $2 + $10 }' /proc/net/dev
