import { expect, test } from 'vitest';
import { autoscalerSchema, claimSchema, type Details } from '../../../model/kube/details.js';
import { nameOf, type Pod } from '../../../model/kube/objects.js';
import { SURGED_LABEL } from '../../../model/kube/precautions.js';
import { surgeOf } from '../../../model/rules/surge.js';
import { HOSTNAME, mounting, node, ownedBy, pod, UNREADY, view, workload } from '../../support/kube-objects.js';

interface Mail {
  metadata?: object;
  spec?: object;
  podSpec?: object;
  details?: Partial<Details>;
  others?: Pod[];
}

const NOTHING = { namespaces: [], csiNodes: [], claims: [], jobs: [], autoscalers: [] };
const SURGED = { labels: { [SURGED_LABEL]: 'v1' } };
const ALONE_IN_ZONE = {
  requiredDuringSchedulingIgnoredDuringExecution: [
    { topologyKey: 'zone', labelSelector: { matchLabels: { app: 'mail' } } },
  ],
};
const named = (name: string) => ({ name, namespace: 'app' });
const mailPod = (name: string, nodeName: string, more: object = {}) =>
  pod(name, nodeName, { metadata: ownedBy('ReplicaSet', 'mail-x'), ...more });
const claim = (mode: string) => claimSchema.parse({ metadata: named('data'), spec: { accessModes: [mode] } });

function surge({ metadata, spec, podSpec, details, others = [] }: Mail) {
  const cluster = view({
    nodes: ['a', 'b', 'c'].map((name) => node(name, { labels: { zone: 'one' } })),
    workloads: [
      workload('Deployment', 'mail', 1, { metadata, spec }),
      workload('ReplicaSet', 'mail-x', 1, { metadata: ownedBy('Deployment', 'mail') }),
    ],
    pods: [mailPod('mail-1', 'a', { spec: podSpec }), ...others],
    details: { ...NOTHING, validatingWebhooks: [], mutatingWebhooks: [], ...details },
  });
  return surgeOf(cluster, 'a', {});
}

test.each<[string, Mail]>([
  ['nothing special', {}],
  ['a volume for many nodes', { podSpec: mounting('data'), details: { claims: [claim('ReadWriteMany')] } }],
  ["Helm's labels", { metadata: { labels: { 'app.kubernetes.io/managed-by': 'Helm' } } }],
])('a Deployment with %s gets a second pod', (_title, mail) => {
  expect(surge(mail).due.map(nameOf)).toEqual(['app/mail']);
});

const autoscaler = autoscalerSchema.parse({
  metadata: named('any'),
  spec: { scaleTargetRef: { kind: 'Deployment', name: 'mail' } },
});

test.each<[string, Mail]>([
  ['its strategy is Recreate', { spec: { strategy: { type: 'Recreate' } } }],
  ['its maxSurge is 0', { spec: { strategy: { rollingUpdate: { maxSurge: '0%' } } } }],
  ['volume app/data serves one node', { podSpec: mounting('data'), details: { claims: [claim('ReadWriteOnce')] } }],
  ['a HorizontalPodAutoscaler scales it', { details: { autoscalers: [autoscaler] } }],
  ['its autoscaler, if it has one, could not be read', { details: { autoscalers: undefined } }],
  ['Argo CD manages it', { metadata: { annotations: { 'argocd.argoproj.io/tracking-id': 'x' } } }],
  ['Flux manages it', { metadata: { labels: { 'helm.toolkit.fluxcd.io/name': 'x' } } }],
  ['Mailer mail manages it', { metadata: ownedBy('Mailer', 'mail') }],
  ['node selector or affinity', { podSpec: { nodeSelector: { [HOSTNAME]: 'a' } } }],
  ['pod anti-affinity', { podSpec: { affinity: { podAntiAffinity: ALONE_IN_ZONE } } }],
  ['something has set it back to one replica', { metadata: SURGED }],
])('none is added when %s', (why, mail) => {
  expect(surge(mail)).toMatchObject({ due: [], skipped: [expect.stringContaining(`app/mail (${why}`)] });
});

test('a second pod counts only once it is ready on another node', () => {
  const withSecond = (second: Pod) => {
    const { starting, doubled } = surge({ metadata: SURGED, spec: { replicas: 2 }, others: [second] });
    return [starting.length, doubled.length];
  };
  const seconds = [mailPod('mail-2', 'b', { status: UNREADY }), mailPod('mail-2', 'a'), mailPod('mail-2', 'b')];
  expect(seconds.map(withSecond)).toEqual([
    [1, 0],
    [1, 0],
    [0, 1],
  ]);
});
