import { describe, expect, test } from 'vitest';
import { placementConcerns, unreadConcerns } from '../../../model/rules/placement.js';
import { requestsOf } from '../../../model/kube/requests.js';
import type { ClusterView } from '../../../model/kube/view.js';
import * as make from '../../support/kube-objects.js';

const { HOSTNAME, messages, node, pod, requesting, verdicts, view } = make;
const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
const near = (app: string) => ({ [REQUIRED]: [{ labelSelector: { matchLabels: { app } }, topologyKey: HOSTNAME }] });

/** Why pod web-1 cannot move from a to b, the only other node. */
function obstacle(spec: object, parts: Partial<ClusterView> = {}, b = node('b')) {
  const pods = [pod('web-1', 'a', { spec }), ...(parts.pods ?? [])];
  const [message] = messages(placementConcerns(view({ nodes: [node('a'), b], ...parts, pods }), 'a'));
  return message?.replace('app/web-1 will be down until a returns: ', '').replace(/( on 1 of 1 other nodes)?\.$/, '');
}

test('init containers count at their peak, sidecars throughout', () => {
  const container = (cpu: string, restartPolicy?: string) => ({
    name: cpu,
    restartPolicy,
    resources: { requests: { cpu } },
  });
  const cpu = (spec: object) => requestsOf(pod('web-1', 'a', { spec })).get('cpu');
  const containers = [container('100m'), container('0.2')];
  expect(cpu({ containers })).toBe(300);
  expect(cpu({ containers, initContainers: [container('1'), container('500m')] })).toBe(1000);
  expect(cpu({ containers, initContainers: [container('50m', 'Always')], overhead: { cpu: '5m' } })).toBe(355);
  expect(cpu({ containers, initContainers: [container('50m', 'Always'), container('1')] })).toBe(1050);
  expect(cpu({ containers, initContainers: [container('1'), container('50m', 'Always')] })).toBe(1000);
  expect(cpu({ containers, resources: { requests: { cpu: '2' } } })).toBe(2000);
});

describe('an evicted pod', () => {
  test('needs room beside the unfinished pods already there', () => {
    const big = { spec: requesting({ memory: '3Gi' }) };
    expect(obstacle(requesting({ memory: '1Gi' }), { pods: [pod('big-1', 'b', big)] })).toBeUndefined();
    expect(obstacle(requesting({ memory: '1025Mi' }), { pods: [pod('big-1', 'b', big)] })).toBe('too little memory');
    expect(
      obstacle(big.spec, { pods: [pod('big-1', 'b', { ...big, status: { phase: 'Succeeded' } })] }),
    ).toBeUndefined();
    expect(obstacle(requesting({ 'nvidia.com/gpu': '1' }))).toBe('too little nvidia.com/gpu');
  });

  test('competes with the other evicted pods', () => {
    const pods = [1, 2, 3].map((index) => pod(`web-${index}`, 'a', { spec: requesting({ cpu: '1500m' }) }));
    expect(placementConcerns(view({ pods }), 'a')).toMatchObject([
      { severity: 'warning', message: 'app/web-3 will be down until a returns: too little cpu on 2 of 2 other nodes.' },
      {
        rule: 'pods-unsure',
        message: 'app/web-1, app/web-2 may be down until a returns: other pods may take the room first.',
      },
    ]);
  });

  test('must tolerate hard taints', () => {
    const tainted = (effect: string) => node('b', { spec: { taints: [{ key: 'gpu', value: 'yes', effect }] } });
    expect(obstacle({}, {}, tainted('NoSchedule'))).toBe('taint gpu');
    expect(obstacle({}, {}, tainted('PreferNoSchedule'))).toBeUndefined();
    expect(obstacle({ tolerations: [{ key: 'gpu', value: 'yes' }] }, {}, tainted('NoExecute'))).toBeUndefined();
    expect(obstacle({ tolerations: [{ key: 'gpu', value: 'no' }] }, {}, tainted('NoExecute'))).toBe('taint gpu');
    expect(obstacle({ tolerations: [{ operator: 'Exists', effect: 'NoSchedule' }] }, {}, tainted('NoExecute'))).toBe(
      'taint gpu',
    );
  });

  test('goes to no node that is cordoned or down', () => {
    expect(obstacle({}, {}, node('b', { spec: { unschedulable: true } }))).toBe('a cordon');
    expect(obstacle({}, {}, node('b', { conditions: { Ready: 'Unknown' } }))).toBe('not Ready');
    expect(obstacle({}, { nodes: [node('a')] })).toBe('there is no other node');
  });

  test('keeps to its selector and node affinity', () => {
    const ssd = node('b', { labels: { disk: 'ssd' } });
    const terms = [{ matchExpressions: [{ key: 'disk', operator: 'Exists' }] }, {}];
    for (const spec of [
      { nodeSelector: { disk: 'ssd' } },
      { affinity: { nodeAffinity: { [REQUIRED]: { nodeSelectorTerms: terms } } } },
    ]) {
      expect([obstacle(spec), obstacle(spec, {}, ssd)]).toEqual(['node selector or affinity', undefined]);
    }
  });

  test('stays with a local volume, and follows a cloud volume within its location', () => {
    const spec = make.mounting('data');
    expect(obstacle(spec, { volumes: [make.volume('data', [HOSTNAME, 'a'])] })).toBe(
      'volume app/data is tied to this node',
    );
    const volumes = [make.volume('data', ['location', 'nbg1'])];
    expect(obstacle(spec, { volumes }, node('b', { labels: { location: 'nbg1' } }))).toBeUndefined();
  });

  test('keeps to pod affinity, and to anti-affinity from either side', () => {
    expect(obstacle({ affinity: { podAffinity: near('cache') } })).toBe('pod affinity');
    expect(obstacle({ affinity: { podAffinity: near('cache') } }, { pods: [pod('cache-1', 'b')] })).toBeUndefined();
    expect(obstacle({ affinity: { podAffinity: near('web') } })).toBeUndefined();
    const apart = { affinity: { podAntiAffinity: near('web') } };
    expect(obstacle(apart, { pods: [pod('web-2', 'b')] })).toBe('pod anti-affinity');
    expect(obstacle({}, { pods: [pod('shy-1', 'b', { spec: apart })] })).toBe('pod anti-affinity');
    expect(obstacle(apart, { pods: [pod('web-2', 'b', { metadata: { namespace: 'other' } })] })).toBeUndefined();
  });

  test('is kept from one that moved just before it, however the selector is written', () => {
    for (const rule of [{ operator: 'In', values: ['db', 'web'] }, { operator: 'Exists' }]) {
      const term = { labelSelector: { matchExpressions: [{ key: 'app', ...rule }] }, topologyKey: HOSTNAME };
      const shy = { affinity: { podAntiAffinity: { [REQUIRED]: [term] } } };
      const first = (spec: object) => ({
        pods: [pod('web-0', 'a', { spec: { ...requesting({ memory: '1Gi' }), ...spec } })],
      });
      expect([obstacle(shy, first({})), obstacle({}, first(shy))]).toEqual(['pod anti-affinity', 'pod anti-affinity']);
    }
  });

  test("takes up no room in the next node's trial", () => {
    const spec = requesting({ memory: '3Gi' });
    const cluster = view({ pods: [pod('web-1', 'a', { spec }), pod('web-2', 'b', { spec })] });
    expect(['a', 'b'].flatMap((name) => placementConcerns(cluster, name))).toEqual([]);
  });

  test('is held by a spread constraint that still counts the cordoned node', () => {
    const constraint = {
      topologyKey: HOSTNAME,
      maxSkew: 1,
      whenUnsatisfiable: 'DoNotSchedule',
      labelSelector: { matchLabels: { app: 'web' } },
    };
    const spread = (change: object) =>
      obstacle({ topologySpreadConstraints: [{ ...constraint, ...change }] }, { pods: [pod('web-2', 'b')] });
    expect(spread({})).toBe('topology spread');
    expect(
      [{ maxSkew: 2 }, { nodeTaintsPolicy: 'Honor' }, { whenUnsatisfiable: 'ScheduleAnyway' }].map(spread),
    ).toEqual([undefined, undefined, undefined]);
  });

  test('needs its host port', () => {
    const spec = { containers: [{ name: 'main', ports: [{ hostPort: 443 }] }] };
    expect(obstacle(spec, { pods: [pod('proxy-1', 'b', { spec })] })).toBe('host port 443/TCP taken');
  });

  test('is noted if it may come straight back', () => {
    const pods = [pod('operator-1', 'a', { spec: { tolerations: [{ operator: 'Exists' }] } })];
    expect(verdicts(placementConcerns(view({ pods }), 'a'))).toEqual(['note pods-ignore-cordon']);
  });
});

test('the kinds that may not be listed are named', () => {
  const details = { namespaces: [], csiNodes: [], claims: [], jobs: [], autoscalers: [] };
  const all = { ...details, validatingWebhooks: [], mutatingWebhooks: [] };
  expect(unreadConcerns(view({ details: all }))).toEqual([]);
  expect(unreadConcerns(view({ details: { ...all, csiNodes: undefined, jobs: undefined } }))).toEqual([
    {
      rule: 'not-checked',
      severity: 'note',
      message: 'These credentials may not list csinodes, jobs, so what depends on those was not checked.',
    },
  ]);
});
