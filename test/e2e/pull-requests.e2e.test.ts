import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { installedCheckout, jobAfterMerge, standInGitHub } from '../support/github.js';
import { expectCleanLedger, startOwnLab, type Checkout, type Lab } from '../support/lab.js';
import { succeeded } from '../support/stack-project.js';
import { part } from '../support/story.js';

// The reference story as five pull requests, in order. The lab's directory is the branch; each job gets a new checkout.

const PLAN = 'cdktf.out/stacks/lab/tfplan';

let lab: Lab;
let github: ReturnType<typeof standInGitHub>;

const set = async (...args: string[]) => succeeded(await lab.cli(['set', ...args, '--yes']));
const summary = async () => (await lab.ledger()).summary;
const labFile = (name: string) => readFileSync(join(lab.dir, name), 'utf8');

async function gateWorkflow(kubeconfig = '') {
  const checkout = installedCheckout(lab);
  const context = {
    'secrets.HCLOUD_READ_ONLY_TOKEN': lab.env.HCLOUD_TOKEN!,
    'secrets.KUBECONFIG_READ_ONLY': kubeconfig,
    'secrets.K3S_TOKEN': '',
    'vars.SSH_PUBLIC_KEY': '',
  };
  const job = { cwd: checkout.dir, env: lab.env, context };
  return { ...(await github.runJob('plan-gate.yml', 'gate', job, { STACK: 'lab' })), checkout };
}

/** The gate's workflow passes this one resize, and so does `assert-plan` when it is told what to expect. */
async function review(node: string): Promise<Checkout> {
  const { code, log, outputs, checkout } = await gateWorkflow();
  expect(code, log).toBe(0);
  expect(outputs).toMatchObject({ mode: 'resize', node: `lab-${node.replace('/', '-')}` });
  expect(github.comments()).toMatchObject([{ body: expect.stringContaining('| Type | cax11 | cax21 |') }]);
  succeeded(await checkout.cli(['assert-plan', PLAN, '--expect', 'resize', '--node', node, '--to', 'cax21']));
  return checkout;
}

const mergeWorkflow = (options?: { acceptApiDowntime: boolean }) =>
  github.runJob('apply-on-merge.yml', 'resize', jobAfterMerge(lab, options));

async function expectRefusal(
  attempt: () => Promise<{ code: number | null; log?: string; output?: string }>,
  words: RegExp,
) {
  const { cordons, hetznerWrites } = await summary();
  const { code, log, output = log } = await attempt();
  expect(output).toMatch(words);
  expect(code).toBe(1);
  expect(await summary()).toMatchObject({ cordons, hetznerWrites });
}

test('five pull requests resize the cluster', async () => {
  lab = await startOwnLab();

  await part("1: the pool's count becomes a map, which is a no-op, and the merge does nothing", async () => {
    github = standInGitHub();
    await set('worker-nbg1', '--expand');
    const { code, log, checkout } = await gateWorkflow();
    expect(code, log).toBe(0);
    expect(github.comments()).toMatchObject([{ body: expect.stringContaining('no node is touched') }]);
    succeeded(await checkout.cli(['assert-plan', PLAN, '--expect', 'no-op']));

    expect(await mergeWorkflow()).toMatchObject({ code: 0, log: expect.stringContaining('no resize is pending') });
    expectCleanLedger(await lab.ledger(), { typeChanges: 0, cordons: 0, hetznerWrites: 0 });
  });

  await part(
    '2: a whole pool is refused by both workflows; cut down to one worker, it is resized on merge',
    async () => {
      github = standInGitHub();
      const before = labFile('cluster.yaml');
      await set('worker-nbg1', 'cax21');
      expect((await gateWorkflow(readFileSync(lab.env.KUBECONFIG!, 'utf8'))).code).toBe(1);
      const besideTheVerdict = /several-resizes[^]*### .* On cluster [^]*\| degraded \| web\/web \|/;
      expect(github.comments()).toMatchObject([{ body: expect.stringMatching(besideTheVerdict) }]);
      await expectRefusal(mergeWorkflow, /max-nodes/);

      writeFileSync(join(lab.dir, 'cluster.yaml'), before);
      await set('worker-nbg1/0', 'cax21');
      await review('worker-nbg1/0');
      const { code, log } = await mergeWorkflow();
      expect(code, log).toBe(0);
      expect(log).not.toContain(lab.env.HCLOUD_TOKEN);
      const deploy = await github.runJob('apply-on-merge.yml', 'deploy', jobAfterMerge(lab), { STACK: 'lab' });
      expect(deploy).toMatchObject({ code: 0, log: expect.stringContaining('Apply complete!') });
      expectCleanLedger(await lab.ledger(), { typeChanges: 1 });
    },
  );

  await part(
    '3: prepare, then abort; prepare, then no deploy; prepare, cdktf deploy and finish from another checkout',
    async () => {
      github = standInGitHub();
      const node = 'worker-nbg1/1';
      await set(node, 'cax21');
      const runner = await review(node);
      const prepare = async () => {
        succeeded(await runner.cli(['prepare', node, '--yes']));
        expect(await summary()).toMatchObject({
          serversOff: ['lab-worker-nbg1-1'],
          nodesCordoned: ['lab-worker-nbg1-1'],
        });
      };

      await prepare();
      succeeded(await lab.secondCheckout().cli(['abort', node, '--yes']));
      expectCleanLedger(await lab.ledger(), { typeChanges: 1 });

      await prepare();
      const undeployed = await lab.secondCheckout().cli(['finish', node, '--yes']);
      expect(undeployed).toMatchObject({ code: 1, stderr: expect.stringContaining('The deploy did not resize it') });
      expectCleanLedger(await lab.ledger(), { typeChanges: 1 });

      await prepare();
      succeeded(await runner.run('cdktf', ['deploy', '--auto-approve']));
      succeeded(await lab.secondCheckout().cli(['finish', node, '--yes']));
      expectCleanLedger(await lab.ledger(), { typeChanges: 2 });
    },
  );

  await part('4: apply does the reviewed plan, and refuses to do anything else', async () => {
    github = standInGitHub();
    const node = 'worker-nbg1/2';
    await set(node, 'cax21');
    const reviewed = join((await review(node)).dir, PLAN);
    const apply = () => lab.cli(['apply', '--plan', reviewed, '--max-nodes', '1', '--yes']);

    await set(node, 'cax31');
    await expectRefusal(apply, /reviewed plan resizes .*cax21.* would resize .*cax31/);

    await set(node, 'cax21');
    succeeded(await apply());
    expectCleanLedger(await lab.ledger(), { typeChanges: 3 });
  });

  await part('5: the only control plane is resized once its downtime is accepted, and then all is cax21', async () => {
    github = standInGitHub();
    await set('control-plane/0', 'cax21');
    await review('control-plane/0');
    await expectRefusal(mergeWorkflow, /--accept api-downtime/);
    const { code, log } = await mergeWorkflow({ acceptApiDowntime: true });
    expect(code, log).toBe(0);

    expectCleanLedger(await lab.ledger(), { typeChanges: 4 });
    const { servers } = await lab.hetzner('/servers');
    expect(servers).toMatchObject(Array(4).fill({ server_type: { name: 'cax21' }, primary_disk_size: 80 }));
    expect(await lab.kubectl(['get', 'nodes', '-o', 'jsonpath={.items[*].status.capacity.cpu}'])).toBe('4 4 4 4');
    succeeded(await lab.terraform(['plan', '-detailed-exitcode']));
  });
});
