import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, test, vi } from 'vitest';
import { expectCleanLedger, type Lab, startLab } from '../support/lab.js';
import { PATIENTLY } from '../support/manifests.js';
import { startReceiver } from '../support/receiver.js';
import { editYaml, expectAtRest, expectExit, MARKER, nodeOf, query, serverOf } from '../support/resize.js';
import { part } from '../support/story.js';

// Real hooks, webhooks and reports, on one lab. Each test resizes to a type that no worker has yet, and ends at rest.
let lab: Lab;
let workers: string[];
let to: string;

/** Writes down when it ran and what it was told. Files named fail-PHASE and hang-PHASE make it misbehave. */
const SCRIPT = `#!/bin/sh
echo "$(node -p 'Date.now()') $K3S_RESCALE_PHASE $K3S_RESCALE_NODE $K3S_RESCALE_FROM_TYPE $K3S_RESCALE_TO_TYPE" >> calls
while [ -e "hang-$K3S_RESCALE_PHASE" ]; do sleep 0.1; done
if [ -e "fail-$K3S_RESCALE_PHASE" ]; then echo "lag is 90s, says $HCLOUD_TOKEN" >&2; exit 3; fi
echo "lag is 0s"
`;

beforeAll(async () => {
  lab = await startLab();
  workers = lab.servers.filter(({ role }) => role === 'worker').map(({ name }) => name);
  writeFileSync(file('mine.sh'), SCRIPT, { mode: 0o755 });
  const mine = [{ run: './mine.sh' }];
  editYaml(lab, 'rescale.yaml', {
    checks: [{ name: 'replication', run: './mine.sh' }],
    hooks: { beforeDrain: mine, afterUncordon: mine },
  });
});
afterAll(() => lab?.down());
beforeEach(async () => {
  const { servers } = await lab.hetzner('/servers');
  to = ['cax21', 'cax31', 'cax41'].find((type) =>
    servers.every(({ server_type }: { server_type: { name: string } }) => server_type.name < type),
  )!;
  await startAfresh();
});

async function startAfresh() {
  for (const name of readdirSync(lab.dir)) if (/^(fail|hang)-/.test(name)) rmSync(file(name));
  writeFileSync(file('calls'), '');
  await lab.resetLedger();
}

const file = (name: string) => join(lab.dir, name);
const apply = (...more: string[]) => ['apply', '--to', to, '--yes', ...more];
const typeOf = async (name: string): Promise<string> => (await serverOf(lab, name)).server_type.name;
const report = () => query(lab, ['report'], 0);
const calls = () =>
  [...readFileSync(file('calls'), 'utf8').matchAll(/^(\d+) (\S+) (.*)$/gm)].map(([, at, phase, facts]) => ({
    at: Number(at),
    phase: phase!,
    facts: facts!.trim(),
  }));
const hooks = () => calls().filter(({ phase }) => phase !== 'check');
/** A daily window, by its hours from now. */
const windowOf = (from: number, to: number) =>
  `${[from, to].map((hours) => new Date(Date.now() + hours * 3_600_000).toISOString().slice(11, 16)).join('-')} UTC`;

test('a closed window and a failing check are refused together, before any cordon', async () => {
  writeFileSync(file('fail-check'), '');
  const { stderr } = expectExit(await lab.cli(apply(workers[0]!, '--window', windowOf(3, 5))), 1);

  expect(stderr).toMatch(/REFUSED \[outside-window\] .* is closed at .* Run this again when it opens, at /);
  expect(stderr).toContain('REFUSED [check-failed] Your check "replication" exited with 3: lag is 90s, says ********.');
  expectCleanLedger(await lab.ledger(), { typeChanges: 0, cordons: 0, evictions: 0 });
  expect(hooks()).toEqual([]);
  expect(await report()).toMatchObject({ outcome: 'refused', nodes: [{ outcome: 'not-started' }] });
});

test('a hook that hangs before the drain is ended, the node is given back, and a deaf webhook changes nothing', async () => {
  const receiver = await startReceiver((response) => response.writeHead(500).end());
  const args = apply(workers[0]!, '--before-drain', 'sleep 600', '--hook-timeout', '4s');
  const { stderr } = expectExit(await lab.cli(args, { env: { K3S_RESCALE_WEBHOOK_URL: receiver.url } }), 1);

  expect(stderr).toContain('the before-drain hook "sleep" was ended after 4s (timeouts.hook)');
  expect(stderr).toContain(
    `is in service as ${await typeOf(workers[0]!)}: the server was not touched, and our cordon is lifted.`,
  );
  expect(stderr).toContain('The webhook did not accept the "started" message: it answered 500.');
  expect(hooks().map(({ phase }) => phase)).toEqual(['before-drain', 'after-uncordon']);
  expect(receiver.received.map(({ event }) => event)).toEqual(['started', 'failed']);
  expectCleanLedger(await lab.ledger(), { typeChanges: 0, cordons: 1, evictions: 0 });
  expect(await report()).toMatchObject({ outcome: 'failed', nodes: [{ outOfService: { ended: true } }] });
  await expectAtRest(lab);
});

test('a node whose hooks are killed and fail is finished by a later run', async () => {
  const from = await typeOf(workers[0]!);

  await part('no kill skips a hook, and one that fails after the uncordon keeps the next node waiting', async () => {
    const args = apply(workers[0]!, workers[1]!);
    writeFileSync(file('hang-before-drain'), '');
    const killed = lab.startCli(args);
    await killed.printed(/before-drain hooks: waiting/);
    await vi.waitUntil(() => hooks().length > 0, PATIENTLY);
    killed.signal('SIGKILL');
    await killed.finished;
    rmSync(file('hang-before-drain'));
    expect(await report()).toMatchObject({ outcome: 'incomplete', nodes: [{ outcome: 'unfinished' }, {}] });

    writeFileSync(file('fail-after-uncordon'), '');
    const { stderr } = expectExit(await lab.cli(args), 1);

    expect(stderr).toContain(`is verified and in service as ${to}, but stays marked, so no other node is touched.`);
    const facts = `${workers[0]} ${from} ${to}`;
    expect(hooks()).toMatchObject(
      ['before-drain', 'before-drain', 'after-uncordon'].map((phase) => ({ phase, facts })),
    );
    const ledger = await lab.ledger();
    expectCleanLedger(ledger, { typeChanges: 1, cordons: 1 });
    const at = (type: string) => Date.parse(ledger.events.find((event) => event.type === type)!.at);
    expect(hooks()[1]!.at).toBeLessThan(at('pod-evicted'));
    expect(hooks()[2]!.at).toBeGreaterThan(at('power-on'));
    expect((await nodeOf(lab, workers[0]!)).metadata.annotations).toHaveProperty([MARKER]);
  });

  await part('outside the window the node in hand is finished, no other starts, and that is not "done"', async () => {
    await startAfresh();
    const { stderr } = expectExit(await lab.cli(apply(workers[0]!, workers[1]!, '--window', windowOf(3, 5))), 1);

    expect(stderr).toContain(`Stopped before ${workers[1]}. The maintenance window`);
    expect(stderr).toContain(`Done: ${workers[0]}.\nLeft: ${workers[1]}.`);
    expect(calls().map(({ phase }) => phase)).toEqual(['after-uncordon', 'check']);
    expectCleanLedger(await lab.ledger(), { typeChanges: 0, cordons: 0 });
    expect(await report()).toMatchObject({
      outcome: 'stopped',
      nodes: [{ outcome: 'done' }, { outcome: 'not-started' }],
    });
    await expectAtRest(lab);
  });
});

test('inside the window two nodes are resized a soak apart, and the webhook, log and job summary tell of it', async () => {
  const receiver = await startReceiver();
  const env = { CHAT: receiver.url, GITHUB_STEP_SUMMARY: file('summary.md') };
  const flags = ['--window', windowOf(-1, 3), '--soak', '2s', '--webhook-env', 'CHAT', '--check', 'printenv CHAT'];
  const { output } = expectExit(await lab.cli(apply(workers[1]!, workers[2]!, ...flags, '--verbose'), { env }), 0);

  const ledger = await lab.ledger();
  expectCleanLedger(ledger, { typeChanges: 2, cordons: 2 });
  const times = (type: string) => ledger.events.filter((event) => event.type === type).map(({ at }) => Date.parse(at));
  const [back, next] = [times('uncordon')[0]!, times('cordon')[1]!];
  expect(next - back).toBeGreaterThan(2000);
  expect(calls().filter(({ phase, at }) => phase === 'check' && at > back + 2000 && at < next)).not.toEqual([]);

  const { received } = receiver;
  expect(received.map(({ event }) => event)).toEqual(['started', 'node-finished', 'node-finished', 'finished']);
  expect(received[0]!.at).toBeLessThan(times('type-change')[0]!);
  expect(received[2]!.at).toBeGreaterThan(times('type-change')[1]!);
  expect(received[3]!.text).toMatch(/^k3s-rescale apply on \S+: finished\. Done: 2 nodes resized, and verified\.$/);

  const { id, outcome, nodes, snapshots } = await report();
  expect([id, outcome, snapshots.length]).toEqual([received[0]!.run, 'done', 1]);
  for (const { node, outOfService } of nodes) {
    expect(outOfService.ms / ledger.summary.cordonedMsByNode[node]!).toBeCloseTo(1, 0);
  }
  const log = file(`.k3s-rescale/runs/${id}.jsonl`);
  expect(statSync(log).mode & 0o777).toBe(0o600);
  const summary = readFileSync(env.GITHUB_STEP_SUMMARY, 'utf8');
  expect(summary).toContain(`## ✅ Done: 2 nodes resized to ${to}, and verified`);
  expect(summary).toContain('"replication" passed: lag is 0s');
  for (const text of [output, summary, readFileSync(log, 'utf8'), JSON.stringify(received)]) {
    expect(text).not.toContain('s3cr3t-path');
    expect(text).not.toContain(lab.env.HCLOUD_TOKEN);
  }
});
