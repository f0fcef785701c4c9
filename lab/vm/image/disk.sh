#!/bin/sh
# disk.sh TAR KUBELET: makes disk.img, vmlinuz and initrd in the current directory. Run it under fakeroot.
set -eu
umask 022
here=$(dirname "$0")
mkdir -p root/dev initramfs container
tar -xf "$1" -C root
busybox=$PWD/root/bin/busybox

add_our_files() {
  cp -R "$here/files/." root
  # A package manager keeps neither modes nor links.
  chmod 755 root/usr/local/bin/* root/usr/local/lib/lab/*
  install -m 755 "$1" root/usr/local/lib/lab/kubelet
  install -D "$here/volume-driver" root/usr/libexec/kubernetes/kubelet-plugins/volume/exec/lab~hcloud/hcloud
  units=root/etc/systemd/system
  for unit in systemd-networkd.service lab-booted.service lab-provisioned.service lab-reports.socket; do
    ln -s "/usr/lib/systemd/system/$unit" "$units/multi-user.target.wants/$unit"
  done
  # Each stage of cloud-init costs ten seconds of emulation, so cloud.cfg puts all modules into two of the four.
  for unit in cloud-init-local.service cloud-config.service systemd-networkd-wait-online.service getty.target \
    serial-getty@ttyS0.service e2scrub_reap.service timers.target; do
    ln -sf /dev/null "$units/$unit"
  done
  : > root/etc/resolv.conf
  : > root/etc/machine-id
  rm -f root/etc/ssh/ssh_host_* root/etc/apt/sources.list root/etc/hostname root/etc/update-motd.d/*
}

make_initramfs() {
  modules=$(cd root && echo lib/modules/*)
  mkdir -p initramfs/dev initramfs/proc initramfs/root "initramfs/$modules"
  cp "$busybox" initramfs/busybox
  install "$here/init" initramfs/init
  cp "root/$modules/modules.dep" "initramfs/$modules"
  grep -E '/(virtio_pci|virtio_scsi|virtio_blk|sd_mod|ext4)\.ko:' "root/$modules/modules.dep" | tr -d : | tr ' ' '\n' |
    while read -r module; do install -D "root/$modules/$module" "initramfs/$modules/$module"; done
  (cd initramfs && find . | "$busybox" cpio -o -H newc) > initrd
  mv root/boot/vmlinuz-* vmlinuz
}

# The one container image, in the format of "docker save". Its default command ends on SIGTERM, as a pause process must.
make_container_image() {
  mkdir -p container/layer/bin container/layer/tmp
  cp "$busybox" container/layer/bin/busybox
  for applet in $("$busybox" --list); do [ "$applet" = busybox ] || ln -s busybox "container/layer/bin/$applet"; done
  tar -cf container/layer.tar -C container/layer .
  cat > container/config.json << END
{"architecture": "amd64", "os": "linux",
 "config": {"Env": ["PATH=/bin"], "Cmd": ["sh", "-c", "trap exit TERM; sleep 2147483647 & wait"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum < container/layer.tar | cut -d ' ' -f 1)"]}}
END
  echo '[{"Config": "config.json", "RepoTags": ["lab/busybox:1"], "Layers": ["layer.tar"]}]' > container/manifest.json
  tar -cf root/usr/local/lib/lab/busybox.tar -C container manifest.json config.json layer.tar
}

# The partitions lie as in Hetzner's images, with the root last. QEMU loads the kernel, so the first two stay empty.
make_disk() {
  truncate -s 1400M disk.img
  sfdisk --quiet disk.img << END
label: gpt
disk.img14: start=2048, size=2048, type=21686148-6449-6E6F-744E-656564454649
disk.img15: start=4096, size=524288, type=uefi
disk.img1: start=528384, size=2293760, type=linux
END
  mke2fs -q -t ext4 -T default -b 4096 -L root -d root -E offset=$((528384 * 512)) disk.img $((2293760 / 8))
}

add_our_files "$2"
make_initramfs
make_container_image
make_disk
rm -rf root initramfs container
