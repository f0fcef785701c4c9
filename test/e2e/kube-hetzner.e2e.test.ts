// The reference story on kube-hetzner's layout, through its NAT router.
import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchDirectory } from '../support/command.js';
import { pasted, writeFiles } from '../support/hcl.js';
import { killAt } from '../support/held-run.js';
import { expectReferenceKubelets, REFERENCE_ARGUMENTS } from '../support/kubelet.js';
import { expectCleanLedger, type Lab, startOwnLab } from '../support/lab.js';
import { editText, expectEmptyPlan, expectExit, query } from '../support/resize.js';
import { nameOfNode } from '../support/situations.js';
import { part } from '../support/story.js';

let lab: Lab;

const GIB = 2 ** 30;
const POOL_TYPE = 'server_type = "cax11"';
const kubeTf = () => readFileSync(join(lab.dir, 'kube.tf'), 'utf8');

const filesOfControlPlane = async () => (await lab.ssh('control-plane-nbg1/0', 'ls /etc/rancher/k3s')).stdout;
const KUBELET_APPLY = ['kubelet', 'apply', '--yes', '--accept', 'api-downtime'];

test("kube-hetzner's nodes are resized, and then get their kubelet arguments", async () => {
  lab = await startOwnLab({ layout: 'kube-hetzner' });

  const original = kubeTf();

  await part('the nodes map that set prints, pasted where it says, changes nothing', async () => {
    const { edits } = await query(lab, ['set', 'worker-nbg1', '--expand'], 0);
    const putBack = editText(lab, 'kube.tf', original, pasted(original, edits));
    await expectEmptyPlan(lab);
    putBack();
  });

  await part('plan says that a resize of the control plane alone would leave its config writer pending', async () => {
    const putBack = editText(lab, 'kube.tf', original, original.replaceAll(POOL_TYPE, 'server_type = "cax21"'));
    const { concerns } = await query(lab, ['plan', 'control-plane-nbg1'], 0);
    putBack();
    expect(concerns).toContainEqual(
      expect.objectContaining({
        rule: 'writer-pending',
        message: expect.stringContaining('another resize is pending'),
      }),
    );
  });

  await lab.resetLedger();
  await part(
    'with no edit by hand four resizes grow /var, and a rerun after a kill still ends with the config writer that follows them',
    async () => {
      const args = ['apply', '--to', 'cax21', '--write', '--yes', '--accept', 'api-downtime'];
      await killAt(lab, args, ({ printed }) => printed(/Running the config writer/));
      expectCleanLedger(await lab.ledger(), { typeChanges: 4, k3sRestarts: 0 });
      // The nodes map was needed only on the way. The NAT router's type comes last in the file.
      expect(kubeTf()).toBe(original.replace('cax11', 'cax21').replace('cax11', 'cax21'));

      const { stderr } = expectExit(await lab.cli(args), 0);
      expect(stderr).toContain('Servers that are not nodes, and are left alone: lab-nat-router');
      expectCleanLedger(await lab.ledger(), { typeChanges: 4, k3sRestarts: 1 });
      await expectEmptyPlan(lab);

      const { nodes } = await query(lab, ['status'], 0);
      for (const node of ['worker-nbg1/0', 'worker-nbg1/1', 'worker-nbg1/2', 'control-plane-nbg1/0']) {
        const { stdout } = await lab.ssh(node, 'df -B1 /var');
        expect(Number(/ (\d{9,}) /.exec(stdout)![1])).toBeGreaterThan(55 * GIB);
      }
      const controlPlane = nodes.find(({ name }: { name: string }) => name === nameOfNode(lab, 'control-plane-nbg1/0'));
      expect(controlPlane.kubelet.kubeReserved.memory).toBe('1024Mi');
      expect(await lab.kubectl(['get', 'nodes,leases', '-n=kube-system', '-o=json'])).not.toContain('k3s-rescale');
    },
  );

  await lab.resetLedger();
  await part(
    'kubelet arguments with a mistake, or with a resize pending, are refused whatever is accepted',
    async () => {
      editText(
        lab,
        'kube.tf',
        'global_kubelet_args = []',
        `global_kubelet_args = ${JSON.stringify(REFERENCE_ARGUMENTS)}`,
      );
      editText(lab, 'kube.tf', '350Mi', '350MB');
      editText(lab, 'kube.tf', '"cax21"', '"cax31"');
      const { stderr } = expectExit(await lab.cli([...KUBELET_APPLY, '--accept', 'tight-memory']), 1);
      editText(lab, 'kube.tf', '350MB', '350Mi');
      editText(lab, 'kube.tf', '"cax31"', '"cax21"');
      expect(stderr).toMatch(
        /REFUSED \[kubelet-would-not-start\].*k3s_global_kubelet_args: system-reserved memory "350MB"/,
      );
      expect(stderr).toContain('REFUSED [resize-pending]');
      expect(stderr).toContain('kubeReserved.memory would be lowered from 1024Mi to 300Mi');
      expectCleanLedger(await lab.ledger(), { typeChanges: 0, cordons: 0, k3sRestarts: 0 });
    },
  );

  await lab.resetLedger();
  await part("a crash on the control plane, which the module's writer takes for success, is rolled back", async () => {
    await lab.fault('kubelet-crash');
    const { stderr } = expectExit(await lab.cli([...KUBELET_APPLY, '--role', 'control-plane']), 1);
    await lab.clearFaults();
    expect(stderr).toContain(`${nameOfNode(lab, 'control-plane-nbg1/0')} was rolled back`);
    expect(await filesOfControlPlane()).toContain('config.yaml.k3s-rescale-rolled-back');
    expectCleanLedger(await lab.ledger(), { typeChanges: 0, cordons: 1 });
  });

  await lab.resetLedger();
  await part(
    'kubelet arguments go to one node at a time, also to the one rolled back, and leave the plan empty',
    async () => {
      expectExit(await lab.cli(KUBELET_APPLY), 0);
      await expectReferenceKubelets(lab);
      expectCleanLedger(await lab.ledger(), { typeChanges: 0, cordons: 4, k3sRestarts: 4, evictions: 0 });
      await expectEmptyPlan(lab);
      expect(await filesOfControlPlane()).not.toContain('k3s-rescale');
      expect(await query(lab, ['kubelet', 'verify'], 0)).toMatchObject({
        nodes: Array(4).fill({ keysCompared: 11 }),
        unread: [],
      });
    },
  );
});

test('the same nodes are resized by one pull request each, with no edit by hand', async () => {
  lab = await startOwnLab({ layout: 'kube-hetzner' });
  const home = writeFiles({
    gh: '#!/bin/sh\necho https://github.example/pull/1\n',
    '.gitconfig': '[user]\nname = Operator\nemail = operator@example.com\n',
  });
  chmodSync(join(home, 'gh'), 0o755);
  const env = { PATH: `${home}:${lab.env.PATH}`, GIT_CONFIG_GLOBAL: join(home, '.gitconfig') };
  const git = async (...args: string[]) => expectExit(await lab.run('git', args, { env }), 0).stdout;
  const remote = scratchDirectory();
  await git('init', '--bare', remote);
  await git('init', '--initial-branch', 'main');
  await git('add', '.');
  await git('commit', '-m', 'Start');
  await git('remote', 'add', 'origin', remote);
  await git('push', '-u', 'origin', 'main');

  for (const node of ['worker-nbg1/0', 'worker-nbg1/1', 'worker-nbg1/2', 'control-plane-nbg1/0']) {
    await part(node, async () => {
      const { pullRequest } = await query(lab, ['set', node, 'cax21', '--pr', '--yes'], 0, { env });
      expect(await git('status', '--porcelain')).toBe('');
      await git('merge', '--ff-only', `origin/${pullRequest.branch}`);
      await git('push');
      expectExit(await lab.cli(['apply', '--max-nodes', '1', '--yes', '--accept', 'api-downtime']), 0);
    });
  }
  expectCleanLedger(await lab.ledger(), { typeChanges: 4, k3sRestarts: 1 });
  await expectEmptyPlan(lab);
  expect(await git('diff', '--name-only', 'HEAD~4')).toBe('kube.tf\n');
});
