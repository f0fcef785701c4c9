import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { REFERENCE_SETTINGS, sectionText } from '../../model/kubelet/section.js';
import { expectCleanLedger, type Lab, type LabOptions, startOwnLab } from '../support/lab.js';
import { expectAtRest, expectEmptyPlan, expectExit } from '../support/resize.js';
import { askForCax21 } from '../support/situations.js';

async function labWithBiggerControlPlanes(options: LabOptions): Promise<Lab> {
  const lab = await startOwnLab({ layout: 'hcl', workers: 2, ...options });
  askForCax21(lab, 'control_plane');
  return lab;
}

test('a count pool of three is refused with a member down, and then resized with the API answering throughout', async () => {
  const lab = await labWithBiggerControlPlanes({ controlPlanes: 3 });
  // This context leads to the first control plane alone, as kube-hetzner's does.
  const args = ['apply', '--yes', '--context', 'first-control-plane'];
  await lab.fault('etcd-member-down');
  const { stderr } = expectExit(await lab.cli([...args, '--accept', 'api-downtime']), 1);
  expect(stderr).toMatch(/etcd member \S+-2 is not healthy/);
  expectCleanLedger(await lab.ledger(), { typeChanges: 0, cordons: 0, hetznerWrites: 0 });

  await lab.clearFaults();
  await lab.kubectl([
    'wait',
    'nodes',
    '-l=node-role.kubernetes.io/etcd',
    '--for=condition=EtcdIsVoter',
    '--timeout=2m',
  ]);
  expectExit(await lab.cli(args), 0);
  expectCleanLedger(await lab.ledger(), { typeChanges: 3, apiDowntimeMs: 0 });
  await expectAtRest(lab);
  await expectEmptyPlan(lab);
});

test('a default k3s is resized whole, with copies of its SQLite database in place of snapshots', async () => {
  const lab = await labWithBiggerControlPlanes({ datastore: 'sqlite' });
  const server = lab.servers[0]!.name;
  expect((await lab.ssh(server, 'ls /var/lib/rancher/k3s/server/db/etcd')).stdout).toBe('name\n');
  const args = ['apply', '--var', 'worker_type=cax21', '--yes', '--accept', 'api-downtime'];
  const { stderr } = expectExit(await lab.cli(args), 0);
  const copy = /in (\S+pre-cax21-\S+\.tar)/.exec(stderr)![1]!;
  expect(readFileSync(copy, 'latin1')).toContain('db/state.db');
  expectCleanLedger(await lab.ledger(), { typeChanges: 3 });

  // No etcd answers on this server, and the new settings must not wait for one.
  appendFileSync(join(lab.dir, 'rescale.yaml'), `\n${sectionText(REFERENCE_SETTINGS)}\n`);
  const kubelet = ['kubelet', 'apply', server, '--var', 'worker_type=cax21', '--yes', '--accept', 'api-downtime'];
  expectExit(await lab.cli(kubelet), 0);
  // One restart is for the settings, and two were for the copies: before the first worker, and before the server.
  expectCleanLedger(await lab.ledger(), { typeChanges: 3, k3sRestarts: 3 });
});
