// Shell scripts that systemd runs before each start of k3s. If one fails, systemd tries again, and its reason is in
// k3s's journal. Terraform reads them as templates, so they hold no `${x}`.
import type { ClusterNode } from '../model/cluster/nodes.js';

/** Each attempt is followed by a pause of two seconds. */
const LOOKS = 60;
/** For this many attempts the script only waits, because the image should configure a new link itself. */
const GRACE = 5;

/**
 * Tells k3s which interface is the private one, because another server type may give it another name.
 *
 * The provider attaches the network after the boot has begun. cloud-init misses a link that comes between its first stage
 * and its last, and hc-utils now and then does too, so a link that stays without an address gets a DHCP client from us.
 */
export function findInterfaces({ privateIp = '', role }: ClusterNode): string {
  const dropIn = '/etc/rancher/k3s/config.yaml.d/10-interfaces.yaml';
  // This makes the API's certificate valid for the public address, which is not known before the server exists.
  const addresses = `ip -o -4 address show scope global | awk '$2 ~ /^e/ { sub("/.*", "", $4); print "  - " $4 }'`;
  return `#!/bin/sh
set -eu

macs_without_address() {
  for link in /sys/class/net/en* /sys/class/net/eth*; do
    [ -e "$link" ] || continue
    [ -n "$(ip -o address show dev "$(basename "$link")" scope global)" ] || cat "$link/address"
  done
}

# Under /run and last in order, so that whatever the image configures, now or at the next boot, wins.
run_dhcp_on() {
  mkdir -p /run/systemd/network
  cat > /run/systemd/network/99-k3s-private.network << END
[Match]
MACAddress=$1
[Link]
RequiredForOnline=no
[Network]
DHCP=ipv4
LinkLocalAddressing=no
IPv6AcceptRA=no
[DHCPv4]
UseMTU=yes
UseGateway=no
UseDNS=no
UseNTP=no
UseHostname=no
END
  # Debian has systemd-networkd, but does not run it.
  systemctl start systemd-networkd && networkctl reload
}

looks=0 bare=0
until private=$(ip -o -4 address show to ${privateIp}/32 | awk '{ print $2; exit }') && [ -n "$private" ]; do
  if [ $((looks += 1)) -gt ${LOOKS} ]; then
    echo "No interface has ${privateIp}, so k3s was not started. Is the server attached to its network?" >&2
    exit 1
  fi
  macs=$(macs_without_address | xargs)
  if [ -z "$macs" ]; then
    bare=0
  elif [ $((bare += 1)) -eq ${GRACE} ]; then
    echo "No interface has ${privateIp} yet. Starting DHCP on $macs."
    run_dhcp_on "$macs" || echo "systemd-networkd did not take it over." >&2
  fi
  sleep 2
done
mkdir -p /etc/rancher/k3s/config.yaml.d
echo "flannel-iface: $private" > ${dropIn}
${role === 'control-plane' ? `{ echo "tls-san+:"; ${addresses}; } >> ${dropIn}\n` : ''}`;
}

/**
 * Mounts the node's volumes where Hetzner would. k3s does not start for the first time until then, so that no data meant
 * for them goes to the root disk. Hetzner's own automount gives up silently after a few minutes.
 *
 * It knows only how many volumes there are. With their ids the server would depend on them, and a resize's `-target`
 * would include their changes. Before k3s has run, no attached volume belongs to the CSI driver, unless the server was
 * rebuilt. In that case there are too many, and the script mounts none.
 */
export function mountVolumes({ volumes }: ClusterNode, unit: string): string {
  const wanted = Object.keys(volumes).length;
  const options = `discard,nofail,x-systemd.before=${unit}.service,x-systemd.device-timeout=30s`;
  return `#!/bin/sh
set -eu
finished=/var/lib/k3s-volumes-mounted
[ ! -e "$finished" ] || exit 0

device_of() { echo "/dev/disk/by-id/scsi-0HC_Volume_$1"; }
format_of() { blkid -p -o value -s TYPE "$(device_of "$1")"; }
is_mounted() { findmnt --source "$(device_of "$1")" > /dev/null; }
has_format() { [ -n "$(format_of "$1")" ]; }
volumes_that() {
  for id in $(printf '%s\\n' /dev/disk/by-id/* | sed -n 's/.*scsi-0HC_Volume_\\([0-9]*\\)$/\\1/p'); do
    if "$1" "$id"; then echo "$id"; fi
  done
}

looks=0
while :; do
  ids=$(volumes_that has_format)
  attached=$(echo "$ids" | wc -w)
  if [ "$attached" -eq ${wanted} ]; then
    for id in $ids; do
      mkdir -p "/mnt/HC_Volume_$id"
      sed -i "\\|^$(device_of "$id") /mnt/HC_Volume_$id |d" /etc/fstab
      echo "$(device_of "$id") /mnt/HC_Volume_$id $(format_of "$id") ${options} 0 0" >> /etc/fstab
      is_mounted "$id" || mount "/mnt/HC_Volume_$id"
    done
  fi
  [ "$(volumes_that is_mounted | wc -w)" -lt ${wanted} ] || break
  if [ $((looks += 1)) -ge ${LOOKS} ]; then
    echo "This node should have ${wanted} volume(s), and $attached are attached, so k3s was not started." >&2
    echo "If that is too few, apply again; if too many, mount the node's own. To do without: touch $finished" >&2
    exit 1
  fi
  sleep 2
done
touch "$finished"
`;
}
