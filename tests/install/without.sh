#!/bin/bash
# without.sh PATH... -- COMMAND...: runs a command that does not see these paths below /usr. Nothing is removed: in a
# mount namespace of its own, a layer of whiteouts lies over /usr.
set -euo pipefail
layer=$(mktemp -d)
trap 'rm -rf "$layer"' EXIT
chmod 755 "$layer"
while [ "$1" != -- ]; do
    whiteout=$layer/${1#/usr/}
    (umask 022 && mkdir -p "${whiteout%/*}")
    mknod "$whiteout" c 0 0
    shift
done
shift
as_root=()
[ "$(id -u)" -eq 0 ] || as_root=(--map-root-user)
# shellcheck disable=SC2016 # for the inner shell
unshare "${as_root[@]}" --mount --propagation private \
    bash -c 'mount -t overlay -o "ro,lowerdir=$0:/usr" overlay /usr && exec "$@"' "$layer" "$@"
