import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { firstBoot, PRIVATE_IP } from '../support/first-boot.js';
import { requireHost, skipHostTest } from '../support/host.js';

// What runs before k3s, on real links, systemd-networkd and disks. Whatever a test starts or mounts ends with its namespaces.

const ISOLATED = ['unshare', '--net', '--mount', '--pid', '--fork', '--kill-child', '--mount-proc'];
const NETWORKD = '/lib/systemd/systemd-networkd';
/** A read-only /sys tells systemd-networkd not to wait for udev. */
const OWN_SYSTEM = 'mount -t tmpfs none /run; mkdir -p /run/systemd/network; mount -t sysfs -o ro none /sys';

const DHCP_SERVER = `[Match]
Name=gateway
[Network]
Address=10.0.122.1/24
DHCPServer=yes
ConfigureWithoutCarrier=yes
[DHCPServer]
PoolOffset=10
PoolSize=1
SendOption=26:uint16:1450
`;

test('a private link that comes late, and that nothing configures, gets its address and MTU', async (context) => {
  requireHost(context, ['unshare', 'ip']);
  if (!existsSync(NETWORKD)) skipHostTest(context, 'needs systemd-networkd');
  const node = firstBoot([], ['/etc'], {
    // The network is attached during the first pause. Time passes only once there is a DHCP client to wait for.
    sleep: `ip link show enp7s0 > /dev/null 2>&1 || ip link add enp7s0 type veth peer name gateway netns "$(cat "$ROOT/cloud")"
      echo >> "$ROOT/looks"; [ "$(wc -l < "$ROOT/looks")" -lt 200 ] || exit 1
      [ ! -e "$ROOT/client.log" ] || /bin/sleep 2`,
    systemctl: `[ "$*" = 'start systemd-networkd' ] || exit 1; ${NETWORKD} > "$ROOT/client.log" 2>&1 &`,
    networkctl: '',
  });
  node.write('server.network', DHCP_SERVER);
  node.write(
    'server',
    `${OWN_SYSTEM}; install -m 644 "$ROOT/server.network" /run/systemd/network/; echo $$ > "$ROOT/cloud"; exec ${NETWORKD}`,
  );
  const { code, output } = await node.sh(
    `unshare --net --mount sh -e "$ROOT/server" > "$ROOT/server.log" 2>&1 &
    until [ -s "$ROOT/cloud" ]; do kill -0 $!; /bin/sleep 0.1; done
    ${OWN_SYSTEM}
    ip link add eth0 type veth peer name public; ip link set public up; ip link set eth0 up
    ip address add 192.0.2.7/24 dev eth0; ip route add default via 192.0.2.1
    ${node.beforeStart.join('\n')}
    ip link show enp7s0; ip -o -4 address; ip route show default`,
    ISOLATED,
  );
  expect(code, output).toBe(0);
  expect(output).toMatch(new RegExp(`mtu 1450[^]*eth0 +inet 192.0.2.7/[^]*enp7s0 +inet ${PRIVATE_IP}/`));
  expect(output.match(/^default .*/gm)).toEqual([expect.stringContaining('via 192.0.2.1 dev eth0')]);
  expect(node.read('etc/rancher/k3s/config.yaml.d/10-interfaces.yaml')).toBe('flannel-iface: enp7s0\n');
});

/** A node with two volumes in its configuration, and no automount. `attach ID [blank]` plugs one in. */
function withTwoVolumes(duringPause = '') {
  const node = firstBoot(['data', 'logs'], ['/etc', '/mnt', '/var/lib', '/dev/disk/by-id'], {
    sleep: duringPause,
    // A loop device that is detached while it is open goes once it is closed.
    attach: `link="$ROOT/dev/disk/by-id/scsi-0HC_Volume_$1"; [ ! -e "$link" ] || exit 0
      truncate -s 8M "$ROOT/$1.img"; [ -n "$2" ] || mkfs.ext4 -q "$ROOT/$1.img"
      device=$(losetup --find --show "$ROOT/$1.img"); exec 3< "$device"; losetup --detach "$device"
      /bin/sleep 1000000 > /dev/null 2>&1 & ln -s "$device" "$link"`,
  });
  const script = node.beforeStart.filter((path) => path.includes('volumes')).join();
  const inside = async (commands: string) => {
    const mounted = 'findmnt -rno TARGET | grep "^$ROOT" | sort';
    const { code, stdout, stderr } = await node.sh(
      `export LIBMOUNT_FSTAB="$ROOT/etc/fstab"; ${commands}; ${mounted}`,
      ISOLATED,
    );
    expect(code, stderr).toBe(0);
    return { stderr, mounted: stdout.replaceAll(node.root, '').split('\n').filter(Boolean) };
  };
  node.write('etc/fstab', 'LABEL=root / ext4 defaults 0 1\n');
  return { ...node, script, inside };
}

const DISK_TOOLS = ['unshare', 'losetup', 'mkfs.ext4', 'blkid', 'findmnt'];

test('volumes are mounted before k3s first starts, however late they come, and a later one is left alone', async (context) => {
  requireHost(context, DISK_TOOLS);
  const { root, script, inside, read, write } = withTwoVolumes('attach 12');
  const [device, target] = [`${root}/dev/disk/by-id/scsi-0HC_Volume_`, `${root}/mnt/HC_Volume_`];
  // Hetzner's automount has got as far as this line.
  write('etc/fstab', `${read('etc/fstab')}${device}1 ${target}1 ext4 discard,nofail,defaults 0 0\n`);

  const claimed = `rm "${device}12"; attach 99; ${script}`;
  const { mounted } = await inside(`attach 1; attach 5 blank; ${script}; ${claimed}`);
  expect(mounted).toEqual(['/mnt/HC_Volume_1', '/mnt/HC_Volume_12']);
  const options = 'discard,nofail,x-systemd.before=k3s-agent.service,x-systemd.device-timeout=30s';
  expect(read('etc/fstab').trim().split('\n')).toEqual([
    'LABEL=root / ext4 defaults 0 1',
    ...[1, 12].map((id) => `${device}${id} ${target}${id} ext4 ${options} 0 0`),
  ]);
});

test.for([
  ['too few', 'attach 1', 1],
  ["too many, as after a rebuild with a claim's volume attached", 'attach 1; attach 2; attach 3', 3],
] as const)('with %s, none is mounted and k3s does not start', async ([, attach, count], context) => {
  requireHost(context, DISK_TOOLS);
  const { script, inside } = withTwoVolumes();
  expect(await inside(`${attach}; if ${script}; then exit 1; fi`)).toEqual({
    stderr: expect.stringContaining(`should have 2 volume(s), and ${count} are attached, so k3s was not started`),
    mounted: [],
  });
});
