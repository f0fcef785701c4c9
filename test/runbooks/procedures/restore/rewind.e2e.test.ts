import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { readK3sSetupAndSecrets } from '../../../../clients/guest/k3s-setup.js';
import { guestOn } from '../../../../clients/guest/ssh-guest.js';
import { SnapshotDirectory } from '../../../../clients/project/snapshot-directory.js';
import { ConnectionLost, type RemoteHost } from '../../../../clients/ssh/remote-host.js';
import { systemClock } from '../../../../clients/workstation/clock.js';
import { ShutdownRequest } from '../../../../lab/guest/k3s/cluster-reset.js';
import { settingsSchema } from '../../../../model/settings/settings.js';
import { rewind } from '../../../../runbooks/procedures/restore/rewind.js';
import type { K3sServer } from '../../../../runbooks/procedures/restore/servers.js';
import { fetchSource } from '../../../../runbooks/procedures/restore/source.js';
import { oneCluster } from '../../../../runbooks/procedures/restore/steps.js';
import { scratchDirectory } from '../../../support/command.js';
import { answering, labNode } from '../../../support/lab-node.js';
import { snapshotBytes } from '../../../support/snapshot.js';
import { listen } from '../../../support/ssh.js';

const LEADER = 'etcd_server_has_leader 1\netcd_server_is_leader 1\n';

/** A guest whose etcd always says that it is healthy and the leader. */
async function member(wrap = (host: RemoteHost) => host, config?: object) {
  const node = await labNode({ config: { token: 'secret', 'cluster-init': true, ...config } });
  const port = await listen((socket) =>
    socket.once('data', (request) =>
      socket.end(`HTTP/1.0 200 OK\r\n\r\n${request.includes('/health') ? '{"health":"true"}' : LEADER}`),
    ),
  );
  node.runtime.ports.set(2381, port);
  const found = await readK3sSetupAndSecrets(node.host);
  const through = (host: RemoteHost) => ({
    ...found,
    ...{ name: 'node-0', host, guest: guestOn(host), address: '10.0.0.7', tokenOnDisk: 'secret' },
  });
  return { ...node, through, server: through(wrap(node.host)) };
}

async function restoreOf(first: K3sServer, ...peers: K3sServer[]) {
  const project = scratchDirectory();
  const file = join(project, 'snap');
  writeFileSync(file, snapshotBytes('secret'));
  const copies = new SnapshotDirectory(project);
  onTestFinished(() => copies.removeScratch());
  const source = await fetchSource(file, copies, []);
  return { first, peers, apiOnly: [], source, seconds: 1, commandLimitMs: 60_000 };
}

async function rewindOn({ server }: { server: K3sServer }, signal?: AbortSignal) {
  const { timeouts } = settingsSchema.parse({ timeouts: { poll: '10ms', settle: 0 } });
  return rewind(await restoreOf(server), { timeouts, clock: systemClock, emit: () => {}, signal }, async () => {});
}

test('when k3s refuses before it has touched the data, it is started again and nothing is left', async () => {
  const node = await member();
  node.server.secrets = new Map([['token', 'wrong']]);
  await expect(rewindOn(node)).rejects.toThrow(
    /different token\nThe data was not replaced\.\nk3s is starting again on node-0/,
  );
  await expect.poll(() => node.runtime.calls, { timeout: 30_000 }).toEqual(['start', 'stop', 'start']);
  expect(await node.output('ls /var/lib/rancher/k3s/server')).not.toContain('restore');
});

test('when the stop fails, k3s is started again', async () => {
  const refuse = async () => ({ code: 1, stdout: '', stderr: 'Job canceled' });
  const node = await member((host) =>
    answering(host, (line, run) => (line.includes('systemctl stop') ? run().then(refuse) : undefined)),
  );
  await expect(rewindOn(node)).rejects.toThrow('The data was not replaced');
  await expect.poll(() => node.runtime.calls, { timeout: 30_000 }).toEqual(['start', 'stop', 'start']);
});

test('exit 0 without a reset is not taken for one', async () => {
  const node = await member((host) => answering(host, (line) => (line.includes('--cluster-reset') ? '' : undefined)));
  await expect(rewindOn(node)).rejects.toThrow('did not restore the snapshot');
});

test.each([
  ['SIGTERM', '', {}, 'before the reset was finished'],
  ['a failure in the background', 'failed to save bootstrap data', {}, 'failed to save bootstrap data'],
  ['such a failure, with a log file', 'failed to save bootstrap data', { log: '/tmp/k3s.log' }, 'bootstrap data'],
])('a reset that ends with 0 and its flag after %s is not finished', async (_, reason, config, said) => {
  const node = await member(undefined, config);
  // An earlier reset's word is still in the log.
  await node.output('tee /tmp/k3s.log', 'Managed etcd cluster membership has been reset\n');
  node.runtime.resetCluster = async (dataDir) => {
    renameSync(`${dataDir}/server/db/etcd`, `${dataDir}/server/db/etcd-old-1`);
    throw new ShutdownRequest(reason);
  };
  await expect(rewindOn(node)).rejects.toThrow(new RegExp(`${said}.*The restore is not finished`, 's'));
  expect(node.runtime.calls).toEqual(['start', 'stop']);
});

test('a reset that logs to a file is seen to be finished', async () => {
  const node = await member(undefined, { log: '/tmp/k3s.log' });
  await rewindOn(node);
  expect(await node.output('cat /tmp/k3s.log')).toContain('membership has been reset');
});

test('a reset whose outcome was lost is done again', async () => {
  let resets = 0;
  const lose = () => Promise.reject(new ConnectionLost('lost', true));
  const node = await member((host) =>
    answering(host, (line, run) => (line.includes('--cluster-reset') && resets++ === 0 ? run().then(lose) : undefined)),
  );
  await rewindOn(node);
  expect(node.runtime.calls).toEqual(['start', 'stop', 'reset', 'reset', 'start']);
});

test('two healthy members that each lead a cluster are not one cluster', async () => {
  const [first, peer] = [await member(), await member()];
  const look = await oneCluster(await restoreOf(first.server, peer.server)).check();
  expect(look).toEqual({ state: 'waiting', problem: 'there are 2 leaders: node-0, node-0' });
});

test('a reset that fails after it has moved the data says where that is, and starts nothing', async () => {
  const node = await member();
  node.runtime.resetCluster = async (dataDir) => {
    renameSync(`${dataDir}/server/db/etcd`, `${dataDir}/server/db/etcd-old-1`);
    throw new Error('no space left on device');
  };
  await expect(rewindOn(node)).rejects.toThrow(/no space left.*not finished.*is in node-0:\S+etcd-old-1\n/s);
  expect(node.runtime.calls).toEqual(['start', 'stop']);
});

test('the rerun of a restore that was killed after the reset names the data from before the first attempt', async () => {
  const node = await member();
  const db = '/var/lib/rancher/k3s/server/db';
  // An older restore has left this one.
  await node.output(`mkdir -p ${db}/etcd-old-1`);
  await node.output(`tee ${db}/etcd/whose`, 'from before');
  let seconds = 1;
  node.runtime.resetCluster = async (dataDir) => {
    renameSync(`${dataDir}/server/db/etcd`, `${dataDir}/server/db/etcd-old-${++seconds}`);
    mkdirSync(`${dataDir}/server/db/etcd`);
  };
  // A run that is killed hears no reply, and does nothing more.
  await new Promise<void>((killed, failed) => {
    const die = () => new Promise<never>(() => killed());
    const dying = answering(node.host, (line, run) => (line.includes('--cluster-reset') ? run().then(die) : undefined));
    rewindOn({ server: node.through(dying) }).catch(failed);
  });

  expect(await rewindOn(node)).toEqual([{ server: 'node-0', path: `${db}/etcd-old-2` }]);
  expect(await node.output(`cat ${db}/etcd-old-2/whose`)).toBe('from before');
  // That restore is over, so the next one has a way back of its own.
  expect(await rewindOn(node)).toEqual([{ server: 'node-0', path: `${db}/etcd-old-4` }]);
});

test('an interrupt before the stop leaves k3s running', async () => {
  const interrupt = new AbortController();
  const node = await member((host) =>
    answering(host, (line) => void (line.startsWith('sha256sum') && interrupt.abort())),
  );
  await expect(rewindOn(node, interrupt.signal)).rejects.toThrow('k3s was not stopped');
  expect(node.runtime.calls).toEqual(['start']);
  expect(await node.output('ls /var/lib/rancher/k3s/server')).not.toContain('restore');
});
