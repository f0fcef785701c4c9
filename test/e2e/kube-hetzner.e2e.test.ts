// The reference story on kube-hetzner's layout, through its NAT router. Each test goes on from the one before.
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { expectCleanLedger, type Lab, startLab } from '../support/lab.js';
import { editText, expectEmptyPlan, expectExit, query } from '../support/resize.js';

let lab: Lab;
beforeAll(async () => void (lab = await startLab({ layout: 'kube-hetzner' })));
afterAll(() => lab?.down());
beforeEach(() => lab.resetLedger());

const GIB = 2 ** 30;
const POOL_TYPE = 'server_type = "cax11"';
const nameOf = (node: string) => lab.servers.find((server) => server.node === node)!.name;

test('the nodes map that set prints, pasted in place of count, changes nothing', async () => {
  const { stdout } = expectExit(await lab.cli(['set', 'worker-nbg1', '--expand']), 0);
  editText(lab, 'kube.tf', /count\s*= 3/, stdout);
  await expectEmptyPlan(lab);
});

test('plan says that a resize of the control plane alone would leave its config writer pending', async () => {
  // The control planes' pool comes first in the file, and then the workers'.
  editText(lab, 'kube.tf', POOL_TYPE, 'server_type = "cax21"');
  editText(lab, 'kube.tf', POOL_TYPE, 'server_type = "cax21"');
  const { concerns } = await query(lab, ['plan', 'control-plane-nbg1'], 0);
  expect(concerns).toContainEqual(
    expect.objectContaining({ rule: 'writer-pending', message: expect.stringContaining('another resize is pending') }),
  );
});

test('four resizes grow /var, and a rerun after a kill still ends with the config writer that follows them', async () => {
  const args = ['apply', '--yes', '--accept', 'api-downtime'];
  const first = lab.startCli(args);
  await first.printed(/Running the config writer/);
  first.signal('SIGKILL');
  await first.finished;
  expectCleanLedger(await lab.ledger(), { typeChanges: 4, k3sRestarts: 0 });

  const { stderr } = expectExit(await lab.cli(args), 0);
  expect(stderr).toContain('Servers that are not nodes, and are left alone: lab-nat-router');
  expectCleanLedger(await lab.ledger(), { typeChanges: 4, k3sRestarts: 1 });
  await expectEmptyPlan(lab);

  const { nodes } = await query(lab, ['status'], 0);
  for (const node of ['worker-nbg1/0', 'worker-nbg1/1', 'worker-nbg1/2', 'control-plane-nbg1/0']) {
    const { stdout } = await lab.ssh(node, 'df -B1 /var');
    expect(Number(/ (\d{9,}) /.exec(stdout)![1])).toBeGreaterThan(55 * GIB);
  }
  const controlPlane = nodes.find(({ name }: { name: string }) => name === nameOf('control-plane-nbg1/0'));
  expect(controlPlane.kubelet.kubeReserved.memory).toBe('1024Mi');
  expect(await lab.kubectl(['get', 'nodes,leases', '-n=kube-system', '-o=json'])).not.toContain('k3s-rescale');
});
