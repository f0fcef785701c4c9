import { expect, test } from 'vitest';
import { ensurePrograms } from '../../lab/programs/programs.js';
import { run } from '../support/command.js';
import { firstBoot, PRIVATE_IP } from '../support/first-boot.js';

// The user data's commands, with stand-ins for the programs that they call. first-boot.host.test.ts has real ones.

const record = (name: string) => `echo "${name} $*" >> "$ROOT/calls"`;

test('runcmd announces the volumes first, and never waits for k3s to start', async () => {
  // Like k3s's installer, it ends with a restart that lasts until k3s is up, unless it is told not to.
  const installer = `${record('installer')}; [ "$INSTALL_K3S_SKIP_START" = true ] || systemctl restart k3s-agent`;
  const node = firstBoot(['data'], ['/etc'], {
    curl: 'cat "$ROOT/installer"',
    systemctl: record('systemctl'),
    udevadm: record('udevadm'),
  });
  node.write('installer', installer);
  expect(await node.sh(node.runcmd.join('\n'))).toMatchObject({ code: 0 });
  expect(node.read('calls').trim().split('\n')).toEqual([
    expect.stringMatching(/^udevadm trigger -c add -s block/),
    'installer agent',
    'systemctl start --no-block k3s-agent',
  ]);
});

/** eth0 has its address. enp7s0 is there, and has one from the given look on. */
function withPrivateLink(configuredAtLook: number) {
  const node = firstBoot([], ['/etc', '/run', '/sys'], {
    sleep: 'echo >> "$ROOT/looks"; [ "$(wc -l < "$ROOT/looks")" -lt 200 ]',
    ip: `case "$*" in
      *'dev eth0 '*) echo '2: eth0 inet 192.0.2.7/32 scope global' ;;
      *) [ "$(wc -l < "$ROOT/looks")" -lt ${configuredAtLook} ] || echo '3: enp7s0 inet ${PRIVATE_IP}/32 scope global' ;;
    esac`,
    systemctl: record('systemctl'),
    networkctl: record('networkctl'),
  });
  for (const file of ['looks', 'calls']) node.write(file, '');
  node.write('sys/class/net/eth0/address', '96:00:00:00:00:01\n');
  node.write('sys/class/net/enp7s0/address', '86:00:00:00:00:02\n');
  return node;
}

test('a link that the image configures in good time is left to it', async () => {
  const node = withPrivateLink(3);
  expect(await node.sh(node.beforeStart.join('\n'))).toMatchObject({ code: 0 });
  expect(node.read('calls')).toBe('');
  expect(node.read('etc/rancher/k3s/config.yaml.d/10-interfaces.yaml')).toBe('flannel-iface: enp7s0\n');
});

test('without the address the start fails with the reason, after DHCP was tried on the bare link alone', async () => {
  const node = withPrivateLink(Number.MAX_SAFE_INTEGER);
  const { code, stderr } = await node.sh(node.beforeStart.join('\n'));
  expect(stderr).toContain(`No interface has ${PRIVATE_IP}, so k3s was not started.`);
  expect(code).toBe(1);
  expect(node.read('calls')).toBe('systemctl start systemd-networkd\nnetworkctl reload\n');
  expect(node.read('run/systemd/network/99-k3s-private.network')).toContain('\nMACAddress=86:00:00:00:00:02\n');
});

test('shellcheck finds nothing in the scripts', async () => {
  const { shellcheck } = await ensurePrograms(['shellcheck']);
  const { beforeStart } = firstBoot(['data'], ['/nothing'], {});
  expect(beforeStart).toHaveLength(2);
  expect(await run(shellcheck, beforeStart)).toMatchObject({ code: 0, output: '' });
});
