import { describe, expect, test } from 'vitest';
import type { DrainTerms } from '../../../model/impact/blow.js';
import { floatingIpConcerns, impactConcerns } from '../../../model/impact/concerns.js';
import { isNoteworthy } from '../../../model/impact/impact.js';
import { impactOfRun } from '../../../model/impact/run-impact.js';
import { autoscalerSchema, claimSchema, type Details, jobSchema, webhooksSchema } from '../../../model/kube/details.js';
import { serviceSchema } from '../../../model/kube/objects.js';
import type { ClusterView } from '../../../model/kube/view.js';
import * as kube from '../../support/kube-objects.js';

const { pod, ownedBy, workload } = kube;
type Parts = Partial<Omit<ClusterView, 'details'>> & { details?: Partial<Details> };
type Extra = Parameters<typeof pod>[2];

const NO_DETAILS = { namespaces: [], csiNodes: [], claims: [], jobs: [], autoscalers: [] };
const cluster = ({ details, ...parts }: Parts) =>
  kube.view({ ...parts, details: { ...NO_DETAILS, validatingWebhooks: [], mutatingWebhooks: [], ...details } });

function foresee(parts: Parts, terms: Partial<DrainTerms> = {}, nodes = ['a']) {
  const view = cluster(parts);
  const turns = nodes.map((nodeName) => ({ nodeName }));
  const workloads = impactOfRun(view, turns, { killJobs: false, limitMs: 600_000, ...terms });
  return { workloads, first: workloads[0]!, concerns: impactConcerns(view, nodes, workloads) };
}

function deployment(name: string, nodes: string[], ofPods: Extra = {}, own: Extra = {}) {
  const metadata = { ...ownedBy('ReplicaSet', `${name}-5d8`), ...ofPods.metadata };
  return {
    workloads: [
      workload('Deployment', name, nodes.length, own),
      workload('ReplicaSet', `${name}-5d8`, nodes.length, { metadata: ownedBy('Deployment', name) }),
    ],
    pods: nodes.map((node, index) => pod(`${name}-${index}`, node, { ...ofPods, metadata })),
  };
}

const named = (name: string) => ({ name, namespace: 'app' });
const service = (name: string, spec: object = {}, status?: object) =>
  serviceSchema.parse({ metadata: named(name), spec: { selector: { app: name }, ...spec }, status });
const pinned = { spec: { nodeSelector: { [kube.HOSTNAME]: 'a' } } };

describe('a service', () => {
  test.each([
    ['no pod on the node', ['b'], 'unaffected', 1],
    ['its only pod there', ['a'], 'interrupted', 0],
    ['one pod of three there', ['a', 'b', 'c'], 'degraded', 2],
    ['two pods of three there', ['a', 'a', 'c'], 'degraded', 1],
    ['all its pods there', ['a', 'a'], 'interrupted', 0],
  ])('with %s', (_, nodes, effect, fewestReady) => {
    expect(foresee(deployment('web', nodes)).workloads).toMatchObject([
      { kind: 'Deployment', name: 'app/web', effect, fewestReady, ready: nodes.length },
    ]);
  });

  test('is only degraded if a budget paces its pods', () => {
    const budgets = [kube.budget('web', { maxUnavailable: 1 })];
    expect(foresee({ ...deployment('web', ['a', 'a', 'a']), budgets }).first.reason).toBe('2 of 3 ready');
  });

  test('is down if no other node takes its pod, and a surge cannot help that', () => {
    const { first } = foresee(deployment('web', ['a'], pinned), { surgePods: true });
    expect(first).toMatchObject({ effect: 'down', reason: expect.stringMatching(/^until a returns: \w/) });
    expect(first.remedy).not.toMatch(/surge|replica/);
  });

  test('goes down with the node if the pod selector leaves it there', () => {
    expect(foresee(deployment('web', ['a']), { podSelector: 'app!=web' }).first).toMatchObject({
      effect: 'down',
      remedy: 'have the pod selector match it',
    });
  });

  test('does not count on a pod that is not ready', () => {
    const pods = [pod('db-0', 'a'), pod('db-1', 'b', { status: kube.UNREADY })];
    expect(foresee({ pods }).first).toMatchObject({ effect: 'interrupted', remedy: 'get its other pods ready first' });
  });

  test('has one entry for the whole run, with the worst of its turns', () => {
    const pods = [pod('db-0', 'a'), pod('db-1', 'b'), pod('db-2', 'b')];
    const { workloads } = foresee({ pods, nodes: ['a', 'b', 'c'].map((name) => kube.node(name)) }, {}, ['a', 'b']);
    expect(workloads).toMatchObject([{ effect: 'degraded', fewestReady: 1, nodes: ['a', 'b'] }]);
  });

  test("goes by the name of its pods' owner, whatever kind that is", () => {
    const pods = [
      pod('kafka-0', 'a', { metadata: ownedBy('StrimziPodSet', 'kafka') }),
      pod('kafka-1', 'b', { metadata: ownedBy('StrimziPodSet', 'kafka') }),
      pod('canary-0', 'a', { metadata: ownedBy('ReplicaSet', 'canary-77f') }),
    ];
    const workloads = [workload('ReplicaSet', 'canary-77f', 1, { metadata: ownedBy('Rollout', 'canary') })];
    expect(foresee({ pods, workloads }).workloads).toMatchObject([
      { kind: 'Rollout', name: 'app/canary', effect: 'interrupted' },
      { kind: 'StrimziPodSet', name: 'app/kafka', effect: 'degraded' },
    ]);
  });

  test("is interrupted by a database's switchover, but not by the loss of a replica", () => {
    expect(foresee(kube.database(['a', 'b'])).first).toMatchObject({ name: 'app/pg', effect: 'interrupted' });
    expect(foresee(kube.database(['b', 'a'])).first.effect).toBe('degraded');
  });
});

describe('the only pod of a Deployment', () => {
  const claims = [claimSchema.parse({ metadata: named('data'), spec: { accessModes: ['ReadWriteOnce'] } })];
  const scaleTargetRef = { kind: 'Deployment', name: 'web' };
  const autoscalers = [autoscalerSchema.parse({ metadata: named('web'), spec: { scaleTargetRef } })];
  const fromFlux = { metadata: { labels: { 'kustomize.toolkit.fluxcd.io/name': 'apps' } } };

  test('is spared by --surge-pods', () => {
    expect(foresee(deployment('web', ['a'])).first.remedy).toBe('add --surge-pods, or a second replica');
    expect(foresee(deployment('web', ['a']), { surgePods: true }).first.effect).toBe('unaffected');
  });

  test.each<[string, Parts, string]>([
    [
      'a volume for one node',
      {
        ...deployment('web', ['a'], { spec: kube.mounting('data') }),
        volumes: [kube.volume('data')],
        details: { claims },
      },
      'pick a quiet hour, since it cannot run twice',
    ],
    [
      'the strategy Recreate',
      deployment('web', ['a'], {}, { spec: { strategy: { type: 'Recreate' } } }),
      'pick a quiet hour, since it cannot run twice',
    ],
    [
      'an autoscaler',
      { ...deployment('web', ['a']), details: { autoscalers } },
      "raise its autoscaler's minReplicas to 2",
    ],
    ['Flux above it', deployment('web', ['a'], {}, fromFlux), 'add a second replica where Flux manages it'],
  ])('with %s is not, and gets a remedy that works', (_, parts, remedy) => {
    expect(foresee(parts, { surgePods: true }).first).toMatchObject({ effect: 'interrupted', remedy });
  });
});

describe('work', () => {
  const job = (backoffLimit: number): Parts => ({
    pods: [pod('backup-x', 'a', { metadata: ownedBy('Job', 'backup') })],
    details: { jobs: [jobSchema.parse({ metadata: named('backup'), spec: { backoffLimit } })] },
  });

  test('that can be repeated starts again', () => {
    const { first, concerns } = foresee(job(6));
    expect(first).toMatchObject({ kind: 'Job', effect: 'killed', reason: 'its work starts again in a new pod' });
    expect(concerns).toEqual([]);
  });

  test('with no retry left is awaited, or with consent killed, and either is a warning', () => {
    const [awaited, killed] = [foresee(job(0)), foresee(job(0), { killJobs: true })];
    expect(awaited.first).toMatchObject({ effect: 'awaited', reason: 'for up to 10m: its Job has no retry left' });
    expect(killed.first).toMatchObject({ effect: 'killed', reason: expect.stringContaining('unless it ends') });
    for (const { concerns } of [awaited, killed])
      expect(kube.verdicts(concerns)).toEqual(['warning unrepeatable-work']);
  });

  test('that the pod selector leaves out is not awaited', () => {
    expect(foresee(job(0), { podSelector: 'app!=backup' }).first.effect).toBe('killed');
  });

  test('that is marked and never ends is said to be awaited in vain', () => {
    const metadata = { annotations: { 'karpenter.sh/do-not-disrupt': 'true' } };
    expect(foresee(deployment('web', ['a', 'b'], { metadata })).first.reason).toContain('never finishes by itself');
  });

  test('of a bare pod is killed', () => {
    const pods = [pod('debug', 'a', { metadata: { ownerReferences: [] } })];
    expect(foresee({ pods }).first).toMatchObject({ kind: 'Pod', name: 'app/debug', effect: 'killed' });
  });
});

describe('what others depend on', () => {
  const labelled = (labels: object, more: Extra = {}) => ({ ...more, metadata: { labels } });
  const dns = labelled({ 'k8s-app': 'kube-dns' });
  const daemons = (name: string) =>
    ['a', 'b', 'c'].map((node) => pod(`${name}-${node}`, node, { metadata: ownedBy('DaemonSet', name) }));

  test('a lone CoreDNS leaves a short gap, a pinned one a long gap, and two leave none', () => {
    expect(foresee(deployment('coredns', ['a'], dns)).concerns).toEqual([
      {
        rule: 'dns-gap',
        severity: 'note',
        message: 'There is a short gap in cluster DNS: app/coredns is interrupted because its only pod moves.',
        remedy: 'Add --surge-pods, or a second replica.',
      },
    ]);
    const stuck = foresee(deployment('coredns', ['a'], { ...dns, ...pinned }));
    expect(kube.verdicts(stuck.concerns)).toEqual(['warning dns-gap']);
    expect(foresee(deployment('coredns', ['a', 'b'], dns)).concerns).toEqual([]);
    expect(foresee(deployment('coredns', ['a'], dns), { surgePods: true }).concerns).toEqual([]);
  });

  test.each([
    ['traefik', true],
    ['ingress-nginx', true],
    ['rke2-ingress-nginx', true],
    ['istio-ingressgateway', true],
    ['svclb-ingress', false],
    ['ingress-report', false],
  ])('%s is an ingress controller: %s', (name, is) => {
    const { concerns } = foresee(deployment('x', ['a'], labelled({ 'app.kubernetes.io/name': name })));
    expect(kube.verdicts(concerns)).toEqual(is ? ['note ingress-gap'] : []);
  });

  test.each([
    ['Fail', 'fail'],
    ['Ignore', 'pass unchecked'],
  ])('a webhook with the policy %s is named', (failurePolicy, fate) => {
    const webhooks = [{ name: 'policy.example.com', failurePolicy, clientConfig: { service: named('policy') } }];
    const validatingWebhooks = [webhooksSchema.parse({ metadata: { name: 'policy' }, webhooks })];
    const parts = { ...deployment('policy', ['a']), services: [service('policy')], details: { validatingWebhooks } };
    expect(foresee(parts).concerns[0]?.message).toContain(`policy.example.com, whose requests ${fate}`);
  });

  test('a DaemonSet is worth a line only behind a load balancer', () => {
    const services = [service('edge', { type: 'LoadBalancer', externalTrafficPolicy: 'Local' })];
    const { workloads, concerns } = foresee({ pods: [...daemons('edge'), ...daemons('logs')], services });
    expect(workloads.filter(isNoteworthy)).toMatchObject([{ name: 'app/edge', reason: '2 of 3 ready' }]);
    expect(concerns).toMatchObject([
      { rule: 'load-balancer-target', message: expect.stringContaining('app/edge (externalTrafficPolicy Local)') },
    ]);
  });

  test("a Service that publishes the node's own address is a warning, wherever its pods are", () => {
    const nodes = [kube.node('a', { status: { addresses: [{ type: 'ExternalIP', address: '192.0.2.1' }] } })];
    const at = (ip: string) => [service('edge', { type: 'LoadBalancer' }, { loadBalancer: { ingress: [{ ip }] } })];
    const rules = (ip: string) => kube.verdicts(foresee({ nodes, services: at(ip) }).concerns);
    expect(rules('192.0.2.1')).toEqual(['warning node-address-published']);
    expect(rules('192.0.2.99')).toEqual([]);
  });

  test('a floating IP is a warning', () => {
    expect(floatingIpConcerns([{ ip: '192.0.2.7', node: 'a' }])).toMatchObject([
      {
        rule: 'floating-ip',
        severity: 'warning',
        message: expect.stringContaining('192.0.2.7 is down while a is off'),
      },
    ]);
  });
});
