#!/bin/sh
# packages.sh TAR: installs Debian's packages into a root tree, and packs that. It needs no root.
set -eu
# tiny-initramfs only stands in for the slower initramfs-tools: disk.sh makes the initramfs that is used.
packages="tiny-initramfs linux-image-cloud-amd64 systemd systemd-sysv udev dbus kmod procps iproute2 sudo openssh-server
  cloud-init cloud-guest-utils fdisk e2fsprogs containerd runc containernetworking-plugins busybox-static"
exec mmdebstrap --mode=fakechroot --variant=apt --format=tar --skip=output/dev --include="$packages" \
  --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/man/*' \
  --dpkgopt='path-exclude=/usr/share/locale/*' --dpkgopt=force-unsafe-io \
  bookworm "$1" "${K3S_RESCALE_DEBIAN_MIRROR:-http://deb.debian.org/debian}"
