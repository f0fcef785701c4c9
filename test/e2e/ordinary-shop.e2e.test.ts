import { expect, test } from 'vitest';
import { CLI } from '../support/command.js';
import { expectCleanLedger, type Lab, startOwnLab } from '../support/lab.js';
import { create, PATIENTLY } from '../support/manifests.js';
import { ordinaryShop, SHOP_WORKLOADS } from '../support/ordinary-shop.js';
import { expectExit, query } from '../support/resize.js';
import { expectNothingOfOurs } from '../support/situations.js';

const TO_CAX21 = ['--var', 'worker_type=cax21'];

/** As on most clusters of this size, the shop runs on the workers alone. */
async function labWithShop(workers: number): Promise<Lab> {
  const lab = await startOwnLab({ layout: 'hcl', workers });
  await lab.kubectl(['taint', 'node', lab.servers[0]!.name, 'node-role.kubernetes.io/control-plane:NoSchedule']);
  await create(lab, ordinaryShop());
  const counts = '{range .items[*]}{.spec.replicas}={.status.readyReplicas} {end}';
  const lacking = async () =>
    (await lab.kubectl(['get', 'deployments,statefulsets', '-A', `-o=jsonpath=${counts}`]))
      .replace(/\b(\d+)=\1\b/g, '')
      .trim();
  await expect.poll(lacking, PATIENTLY).toBe('');
  await lab.resetLedger();
  return lab;
}

test('the plan for 25 ordinary workloads on three workers refuses nothing, and fits one screen', async () => {
  const lab = await labWithShop(3);
  const plan = await query(lab, ['plan', ...TO_CAX21], 0);
  expect(plan).toMatchObject({ refused: false, needsConsent: [] });
  expect(plan.workloads.map(({ name }: { name: string }) => name)).toEqual(expect.arrayContaining(SHOP_WORKLOADS));
  expect(plan.concerns).toContainEqual(expect.objectContaining({ rule: 'memory-tight' }));

  const onTerminal = `stty cols 80 rows 40 && exec "$NODE" "$CLI" plan ${TO_CAX21.join(' ')}`;
  const env = { NODE: process.execPath, CLI, NO_COLOR: '1' };
  const { stdout } = expectExit(await lab.run('script', ['-qec', onTerminal, '/dev/null'], { env }), 0);
  const lines = stdout.slice(stdout.indexOf('Cluster:')).trimEnd().split('\r\n');
  expect(lines.length, stdout).toBeLessThanOrEqual(38);
  expect(lines.filter((line) => line.length > 80)).toEqual([]);
  expect(stdout).toMatch(/^interrupted +.*shop\/redis/m);
});

test('across a pool of ten, a pod is evicted at most 1.3 times on average', async () => {
  const lab = await labWithShop(10);
  const { stderr } = expectExit(await lab.cli(['apply', ...TO_CAX21, '--yes']), 0);
  const ledger = await lab.ledger();
  expectCleanLedger(ledger, { typeChanges: 10 });
  console.log(`Evictions per pod: ${ledger.summary.evictionsPerPod}`);
  expect(ledger.summary.evictionsPerPod).toBeGreaterThanOrEqual(1);
  expect(ledger.summary.evictionsPerPod).toBeLessThanOrEqual(1.3);
  expect(stderr.replace(/\s+/g, ' ')).toMatch(/lab-worker-\d (is|are) left with no pods but those of DaemonSets/);
  await expectNothingOfOurs(lab);
});
