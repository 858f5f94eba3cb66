#!/bin/bash
# in-debian.sh FOLDER COMMAND...: runs a command as root in a minimal Debian 12, which debootstrap first makes in FOLDER
# unless it is there. Its only addition is make. The packages come from the Debian mirror that this machine's apt uses,
# or from MIRROR. Mounts and processes are in namespaces of their own, and end with the command.
set -euo pipefail

if [ $$ -ne 1 ]; then
    [ "$(id -u)" -eq 0 ] || { echo "debootstrap needs root." >&2; exit 1; }
    exec unshare --mount --propagation private --pid --fork --kill-child --mount-proc bash "$0" "$@"
fi

root=$(realpath -m "$1")
shift
if [ ! -e "$root/.ready" ]; then
    # shellcheck disable=SC2016 # these are apt's variables
    mirror=${MIRROR:-$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p)}
    [ -n "$mirror" ] || { echo "apt knows no Debian mirror. Run 'apt-get update', or set MIRROR." >&2; exit 1; }
    debootstrap --variant=minbase --include=make bookworm "$root" "$mirror" </dev/null
    # How this machine reaches its mirror.
    apt-config dump Acquire::http Acquire::https Acquire::Check-Date Acquire::Check-Valid-Until \
        >"$root/etc/apt/apt.conf.d/90mirror"
    echo force-unsafe-io >"$root/etc/dpkg/dpkg.cfg.d/unsafe-io"
    printf '#!/bin/sh\nexit 101\n' >"$root/usr/sbin/policy-rc.d" # no package starts a service
    chmod +x "$root/usr/sbin/policy-rc.d"
    printf '127.0.0.1 localhost %s\n' "$(uname -n)" >"$root/etc/hosts"
    touch "$root/.ready"
fi

mount --bind "$root" "$root"
mount -t proc proc "$root/proc"
mount -t sysfs -o ro sysfs "$root/sys"
mkdir -p "$root/dev/shm" "$root/dev/pts"
mount -t tmpfs tmpfs "$root/dev/shm"
mount -t devpts -o newinstance,ptmxmode=666 devpts "$root/dev/pts"
# After a mere chroot, the tests could make no user namespace, and entering a mount namespace would lead outside.
cd "$root"
pivot_root . mnt
hash -r
umount --lazy /mnt
env -i HOME=/root PATH=/usr/sbin:/usr/bin:/sbin:/bin "$@"
exit # not the last command's place: this shell is process 1, and collects orphans
