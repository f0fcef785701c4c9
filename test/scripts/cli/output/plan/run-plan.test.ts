import { describe, expect, test } from 'vitest';
import { type Concern, refusal } from '../../../../../model/consent/concern.js';
import { forPreview } from '../../../../../model/consent/preview.js';
import type { Effect, WorkloadImpact } from '../../../../../model/impact/impact.js';
import type { RunPlan } from '../../../../../runbooks/engine/events.js';
import { planAsMarkdown } from '../../../../../scripts/cli/output/plan/markdown.js';
import { describePlan } from '../../../../../scripts/cli/output/run-plan.js';
import { planOf } from '../../../../support/runs.js';

const impact = (name: string, effect: Effect, more: Partial<WorkloadImpact> = {}): WorkloadImpact => ({
  ...{ kind: 'Deployment', name, effect, ready: 1, fewestReady: 0, nodes: ['prod-worker-nbg1-0'], roles: [] },
  ...{ perNode: false, losesEmptyDir: false, reason: 'its only pod moves', remedy: 'add a second replica', ...more },
});
const many = (count: number, make: (index: number) => WorkloadImpact) =>
  Array.from({ length: count }, (_, i) => make(i));
const note = (rule: string, severity: Concern['severity'] = 'note'): Concern => ({
  rule,
  severity,
  message: `About ${rule}.`,
});
const planWith = (workloads: WorkloadImpact[], more: Partial<RunPlan> = {}): RunPlan => ({
  ...planOf(3),
  estimate: { totalMs: 55 * 60_000, nodeMs: 15 * 60_000, soakMs: 5 * 60_000 },
  edit: { file: '/p/cluster.yaml', before: 'a\nserverType: cax11\nb\n', after: 'a\nserverType: cax21\nb\n' },
  ...{ workloads, ...more },
});
const REFUSAL = refusal('two-budgets', 'Budgets shop/a and shop/b cover shop/web-1.', 'Delete one of the budgets.');

const SMALL = planWith(
  [
    impact('shop/cache', 'down', { reason: 'until prod-worker-nbg1-0 returns: no room', remedy: 'make room' }),
    impact('kube-system/coredns', 'interrupted', { roles: ['dns'] }),
    impact('shop/admin', 'interrupted', { losesEmptyDir: true }),
    impact('shop/web', 'degraded', { reason: '2 of 3 ready', remedy: undefined, unsure: 'another scheduler' }),
    impact('kube-system/logs', 'degraded', { kind: 'DaemonSet', perNode: true }),
    impact('shop/idle', 'unaffected'),
  ],
  {
    concerns: [note('empty-dir'), note('pods-down', 'warning'), note('no-way-back', 'warning'), REFUSAL],
    floatingIps: [{ ip: '192.0.2.7', node: 'prod-worker-nbg1-1' }],
  },
);

test('refusals come first, then a line for each workload, the nodes, and what those lines have not said', () => {
  const text = describePlan(SMALL, 80, { height: 40 });
  expect(text.split('\n').slice(2, 15)).toEqual([
    'REFUSED [two-budgets] Budgets shop/a and shop/b cover shop/web-1. Delete one of',
    '    the budgets.',
    '',
    'down         192.0.2.7            [floating IP] while prod-worker-nbg1-1 is off',
    '             → assign it to another server first',
    'down         shop/cache           until prod-worker-nbg1-0 returns: no room',
    '             → make room',
    'interrupted  kube-system/coredns  [cluster DNS] its only pod moves',
    'interrupted  shop/admin           its only pod moves',
    '             → for these 2, add a second replica',
    'degraded     shop/web             2 of 3 ready; it may find no node: another',
    '             scheduler',
    'Unaffected: 1 workload. Down only with their node: the pods of 1 DaemonSet.',
  ]);
  expect(text).toContain('The drain deletes the emptyDir data of shop/admin.');
  expect(text).toContain('Time: about 55m, at an estimated 15m per node and 5m between nodes.');
  expect(text).toContain('+serverType: cax21');
  expect(text.match(/^(note|warning) .*/gm)).toEqual(['warning [no-way-back] About no-way-back.']);
});

test('--verbose leaves nothing out, however low the screen', () => {
  const text = describePlan(SMALL, 80, { height: 5, verbose: true });
  for (const part of ['Deployment shop/idle', 'DaemonSet kube-system/logs', '[pods-down]', '+serverType: cax21']) {
    expect(text).toContain(part);
  }
});

describe('25 workloads on three nodes fit the screen, with every name whole', () => {
  const long = (index: number) => `observability-production/kube-prometheus-stack-exporter-of-things-${index}`;
  const down = (name: string, index: number) =>
    impact(name, 'down', { reason: `until prod-worker-nbg1-${index % 3} returns: volume pvc-${index} is tied to it` });
  const mixed = (name: string, index: number) =>
    index < 3
      ? down(name, index)
      : impact(
          name,
          index < 5 ? 'killed' : index < 18 ? 'interrupted' : 'degraded',
          index === 5 ? { roles: ['dns'] } : {},
        );
  const nodes = planOf(3).nodes.map((node) => ({ ...node, node: `k3s-production-agent-large-${node.node}` }));

  test.each([
    ['all interrupted', many(25, (index) => impact(`shop/service-${index}`, 'interrupted'))],
    ['all down, each for its own reason', many(25, (index) => down(`shop/service-${index}`, index))],
    ['of every kind', many(25, (index) => mixed(`shop/service-${index}`, index))],
    ['with long names', many(25, (index) => mixed(long(index), index))],
  ])('%s', (_, workloads) => {
    const concerns = [REFUSAL, note('other-changes'), note('no-way-back', 'warning')];
    const text = describePlan(planWith(workloads, { nodes, concerns }), 80, { height: 35 });
    const lines = text.split('\n');
    expect(lines.length).toBeLessThanOrEqual(35);
    expect(lines.filter((line) => line.length > 80)).toEqual([]);
    const words = text.split(/[\s,:]+/);
    const grave = workloads.filter(({ effect, roles }) => ['down', 'killed'].includes(effect) || roles.length > 0);
    expect(words).toEqual(expect.arrayContaining([...grave.map(({ name }) => name), ...nodes.map(({ node }) => node)]));
    expect(text).toMatch(/REFUSED \[two-budgets\][^]*warning \[no-way-back\]/);
    const unnamed = workloads.filter(({ name }) => !words.includes(name)).length;
    const counted = [...text.matchAll(/^(?:interrupted|degraded) +(?:and )?(\d+) /gm)].map(([, count]) =>
      Number(count),
    );
    expect(counted.reduce((sum, count) => sum + count, 0)).toBe(unnamed);
    if (unnamed > 0) expect(text).toContain('--verbose shows it all');
  });
});

describe('as Markdown', () => {
  const verdict = { refused: true, verdict: 'apply would refuse.', remarks: [] };

  test("it has the verdict, the refusals and the effects, and not the API's address", () => {
    const text = planAsMarkdown(SMALL, verdict);
    expect(text).toMatch(/^### ❌ On cluster prod: apply would refuse\.\n\n- \*\*❌ Refusal\*\* `two-budgets`/);
    expect(text).toContain(
      '| interrupted | kube-system/coredns (cluster DNS) | its only pod moves | add a second replica |',
    );
    expect(text).not.toContain('203.0.113.7');
  });

  test('what the cluster says stays text', () => {
    const evil = 'x | <img src=y> [a](b) @all\n# heading';
    const concerns = [refusal('two-budgets', evil, evil)];
    const plan = planWith([impact(evil, 'down', { reason: evil })], {
      cluster: { context: evil, server: '' },
      concerns,
    });
    const text = planAsMarkdown(plan, { ...verdict, remarks: [evil] });
    expect(text).not.toMatch(/<img|[^\\]\[a|@all|^# |x \|/m);
  });

  test('it is cut at the end to fit a comment', () => {
    const text = planAsMarkdown(
      planWith(
        many(2000, (i) => impact(`shop/s-${i}`, 'down')),
        { concerns: [REFUSAL] },
      ),
      verdict,
    );
    expect(text.length).toBeLessThan(31_000);
    expect(text).toMatch(/two-budgets[^]*\|\n\nMore follows/);
  });
});

test('a risk that needs consent is set apart from the warnings, with its flag, however short the screen', () => {
  const downtime = forPreview(refusal('api-downtime', 'The API stops.', 'Add control planes.', 'api-downtime'));
  const plan = { ...SMALL, concerns: [...SMALL.concerns, downtime] };
  for (const height of [Infinity, 22]) {
    expect(describePlan(plan, 200, { height }).match(/.*api-downtime.*/g)).toEqual([
      'NEEDS CONSENT [api-downtime] The API stops. Add control planes. To go ahead, add --accept api-downtime.',
    ]);
  }
  expect(planAsMarkdown(plan, { refused: true, verdict: '', remarks: [] })).toMatch(
    /Needs consent\*\* `api-downtime`.*--accept api-downtime/,
  );
});
