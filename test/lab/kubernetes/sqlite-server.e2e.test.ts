import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { JOIN, startRig } from './rig.js';

test('a tainted server on SQLite shows no etcd, its one worker holds the workloads, and closing ends every process', async () => {
  const rig = await startRig();
  onTestFinished(rig.close);
  const worker = rig.addNode('w0', 'agent', { ...JOIN, 'node-name': 'renamed' });
  const server = rig.addNode('cp', 'server', { 'node-taint': 'node-role.kubernetes.io/control-plane:NoSchedule' });

  // An agent waits for a server, until it is stopped.
  const waiting = worker.boot();
  await expect(rig.cluster.whenHealthy(0)).rejects.toThrow('the API does not answer');
  await worker.runtime.stop();
  await waiting;

  await Promise.all([worker.boot(), server.boot()]);
  await rig.cluster.deployWorkloads();
  await rig.cluster.whenHealthy();
  expect(rig.cluster.podsOn('renamed').filter((pod) => pod.evictable)).toHaveLength(5);
  expect(await rig.kubectl('get node cp -o json')).not.toMatch(/etcd/i);
  expect([existsSync(server.dataDir), server.runtime.hostPort(2381)]).toEqual([false, undefined]);
  await expect(server.runtime.saveSnapshot(join(rig.directory, 'snapshot'))).rejects.toThrow('etcd datastore disabled');

  const pids = Object.values<number>(JSON.parse(readFileSync(join(rig.directory, 'pids.json'), 'utf8')));
  expect(pids).toHaveLength(4);
  await rig.cluster.close();
  for (const pid of pids) expect(() => process.kill(pid, 0)).toThrow('ESRCH');
});
