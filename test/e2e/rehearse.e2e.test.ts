// One story on one lab: what a rehearsal says must be what the real run then does.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { processesMentioning, ROOT, run, scratchDirectory } from '../support/command.js';
import { expectCleanLedger, type Lab, processesOf, startOwnLab } from '../support/lab.js';
import { budget, create, PATIENTLY, remove } from '../support/manifests.js';
import { startReceiver } from '../support/receiver.js';
import { expectExit } from '../support/resize.js';
import { part } from '../support/story.js';
import { createVariedWorkloads, PLANTED, untilVariedWorkloadsRun } from '../support/varied-workloads.js';

const [NODE, OTHER] = ['lab-worker-nbg1-0', 'lab-worker-nbg1-1'];
const RESIZE = ['--to', 'cax21', NODE];

test('for 25 varied workloads, a rehearsal and the real run agree', async () => {
  const [lab, webhook] = await Promise.all([startOwnLab({ workers: 2 }), startReceiver()]);
  await createVariedWorkloads(lab, NODE, OTHER);
  const [temporary, kept] = [scratchDirectory(), scratchDirectory()];
  const env = { TMPDIR: temporary, K3S_RESCALE_WEBHOOK_URL: webhook.url, BACKUP_PASSWORD: PLANTED };

  /** Also holds the rehearsal to changing nothing, and to leaving nothing behind. */
  async function rehearse(args: string[], code: number) {
    await lab.resetLedger();
    const before = await stateOf(lab);
    const running = lab.startCli(['rehearse', ...args, '--format=json'], { env });
    await running.printed(/In the copy: resizing/);
    const environments = processesMentioning(join(temporary, 'k3s-rescale-lab-')).map((each) => each.environment);
    const { stdout } = expectExit(await running.finished, code);

    expect(environments.length).toBeGreaterThan(4);
    for (const secret of [
      PLANTED,
      webhook.url,
      lab.env.HCLOUD_TOKEN!,
      lab.env.KUBECONFIG!,
      lab.env.TF_VAR_k3s_token!,
    ]) {
      expect(environments.filter((environment) => environment.includes(secret))).toEqual([]);
    }
    expectCleanLedger(await lab.ledger(), { typeChanges: 0, hetznerWrites: 0, cordons: 0, evictions: 0 });
    expect(await stateOf(lab)).toEqual(before);
    expect(readdirSync(temporary)).toEqual([]);
    expect(await processesOf(temporary)).toEqual([]);
    return JSON.parse(stdout);
  }

  async function wentDown(): Promise<string[]> {
    const { events } = await lab.ledger();
    return [...new Set(events.flatMap((event) => (event.type === 'workload-down' ? event.workload : [])))].sort();
  }
  const downIn = ({ down }: { down: { workload: string }[] }) => down.map(({ workload }) => workload).sort();

  await part('a budget that blocks a drain blocks it in both, and the same workloads go down', async () => {
    const blocker = [budget('pinned', { minAvailable: 1 })];
    await create(lab, blocker);
    const counted = () => lab.kubectl(['get', 'pdb/pinned', '-o=jsonpath={.status.currentHealthy}']);
    await expect.poll(counted, PATIENTLY).toBe('1');
    const refused = expectExit(await lab.cli(['rehearse', ...RESIZE]), 1);
    expect(refused.stdout).toMatch(/REFUSED \[budget-never-allows\].*default\/pinned[^]*apply would refuse/);
    const script = `import { rehearse } from 'k3s-rescale/rehearsal';
      const { ok, refusals } = await rehearse({ directory: process.argv[1], to: 'cax21', nodes: ['${NODE}'] });
      console.log(ok, refusals.map(({ rule }) => rule).join());`;
    const scripted = await run(process.execPath, ['--input-type=module', '-e', script, lab.dir], {
      cwd: ROOT,
      env: lab.env,
    });
    expect(scripted.stdout, scripted.stderr).toBe('false budget-never-allows\n');

    const args = [...RESIZE, '--accept=operator-budget', '--drain-timeout=8s'];
    const result = await rehearse(args, 1);
    expect(result).toMatchObject({ ok: false, outcome: 'failed', nodes: [{ node: NODE, result: 'failed' }] });
    expect(result.drains).toEqual([
      { node: NODE, blocked: true, reasons: [expect.stringContaining('default/pinned')] },
    ]);

    expect(expectExit(await lab.cli(['apply', ...args, '--yes']), 1).stderr).toMatch(/did not drain.*default\/pinned/);
    expect(downIn(result)).toEqual(await wentDown());
    expect(downIn(result)).not.toContain('Deployment default/pinned');
    await remove(lab, blocker);
    // The pods that the failed drain evicted must be back before the next rehearsal copies the cluster.
    await untilVariedWorkloadsRun(lab);
  });

  await part(
    'without that budget both pass, and no control of the operator runs or waits in the rehearsal',
    async () => {
      const [copy, touched] = [join(kept, 'copy.json'), join(kept, 'touched')];
      const inTwoDays = ['Sun', 'Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat'][(new Date().getUTCDay() + 2) % 7];
      const controls = ['--check', '--before-drain', '--after-uncordon'].flatMap((flag) => [flag, `touch ${touched}`]);
      const waits = ['--soak=3h', `--window=${inTwoDays} 01:00-05:00 UTC`, '--interactive'];
      const result = await rehearse([...RESIZE, ...controls, ...waits, '--save', copy], 0);
      expect(result).toMatchObject({
        ...{ outcome: 'passed', nodes: [{ node: NODE, from: 'cax11', to: 'cax21', result: 'resized' }] },
        ...{ comparison: { sameOrder: true, notPlanned: [] }, conditions: ['the maintenance window to be open'] },
      });
      expect(result.placement).toContainEqual({
        workload: 'StatefulSet default/local-disk',
        before: { [NODE]: 1 },
        after: { [NODE]: 1 },
      });
      expect(result.placement.length).toBe(23);
      expect(existsSync(touched)).toBe(false);
      expect(webhook.received).toEqual([]);
      expect(readFileSync(copy, 'utf8')).not.toContain(PLANTED);

      expectExit(await lab.cli(['apply', ...RESIZE, '--yes']), 0);
      expectCleanLedger(await lab.ledger(), { typeChanges: 1 });
      expect(downIn(result)).toEqual(await wentDown());
      expect(downIn(result)).toEqual(
        expect.arrayContaining(['Deployment default/pinned', 'StatefulSet default/local-disk']),
      );
    },
  );
});

/** The project's files, and the version of each object that a run would write to. */
async function stateOf(lab: Lab): Promise<string[]> {
  const versions = '-o=jsonpath={range .items[*]}{.kind}/{.metadata.name}@{.metadata.resourceVersion} {end}';
  const objects = await lab.kubectl(['get', 'nodes,pods,deployments,configmaps', '--all-namespaces', versions]);
  const files = ['cluster.yaml', 'rescale.yaml', 'terraform.lab.tfstate'].map((file) =>
    readFileSync(join(lab.dir, file), 'utf8'),
  );
  return [...objects.split(' '), ...files, ...readdirSync(lab.dir)];
}
