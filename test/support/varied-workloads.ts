// Twenty-five workloads, each with another trait that a copy of the cluster has to keep.
import { expect } from 'vitest';
import type { Lab } from './lab.js';
import { budget, create, createKinds, deployment, job, PATIENTLY, podSpec } from './manifests.js';

const HOSTNAME = 'kubernetes.io/hostname';
export const PLANTED = 'hunter2-planted';

const pod = (more: object = {}, image = 'nginx') => podSpec(undefined, image, more);
const container = (more: object) => ({ containers: [{ name: 'main', image: 'nginx', ...more }] });
const selecting = (app: string) => ({ labelSelector: { matchLabels: { app } }, topologyKey: HOSTNAME });
const apart = (app: string, more: object = {}) => ({
  affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [{ ...selecting(app), ...more }] } },
});

function ofKind(kind: string, name: string, spec: object, more: object = {}) {
  const base = deployment(name, spec);
  return { ...base, kind, spec: { ...base.spec, replicas: undefined, ...more } };
}

function withVolume(name: string, storageClassName: string, spec: object) {
  const claim = { accessModes: ['ReadWriteOnce'], storageClassName, resources: { requests: { storage: '10Gi' } } };
  return ofKind('StatefulSet', name, spec, { volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claim }] });
}

const QUEUE_KIND = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'queues.example.com' },
  spec: {
    ...{ group: 'example.com', scope: 'Namespaced', names: { kind: 'Queue', plural: 'queues' } },
    versions: [
      {
        ...{ name: 'v1', served: true, storage: true },
        schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
        subresources: { scale: { specReplicasPath: '.spec.replicas', statusReplicasPath: '.status.replicas' } },
      },
    ],
  },
};

/** With the lab's own five, they make 25. `node` is where those run that can run nowhere else. */
export async function createVariedWorkloads(lab: Lab, node: string, other: string): Promise<void> {
  await lab.kubectl(['label', 'node', node, other, 'tier=apps']);
  await lab.kubectl(['taint', 'node', other, 'slow=true:PreferNoSchedule']);
  await create(lab, [
    { apiVersion: 'scheduling.k8s.io/v1', kind: 'PriorityClass', metadata: { name: 'urgent' }, value: 1000 },
    { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'keys' }, stringData: { key: PLANTED } },
    deployment('lone', pod({ nodeSelector: { tier: 'apps' } })),
    deployment('pinned', podSpec(node)),
    deployment('elsewhere', podSpec(other)),
    deployment('guarded', pod(apart('guarded')), 2),
    budget('guarded', { maxUnavailable: 1 }),
    deployment('revisioned', pod(apart('revisioned', { matchLabelKeys: ['pod-template-hash'] })), 2),
    deployment(
      'spread',
      pod({ topologySpreadConstraints: [{ ...selecting('spread'), maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule' }] }),
      3,
    ),
    budget('spread', { minAvailable: '50%' }),
    deployment('host-port', pod(container({ ports: [{ containerPort: 80, hostPort: 8080 }] })), 3),
    deployment('urgent', pod({ priorityClassName: 'urgent', nodeSelector: { tier: 'apps' } })),
    deployment('tolerant', pod({ tolerations: [{ key: 'slow', operator: 'Exists' }], ...apart('tolerant') }), 2),
    deployment('scratch', podSpec(node, 'nginx', { volumes: [{ name: 'scratch', emptyDir: {} }] })),
    deployment(
      'sidecar',
      pod({ initContainers: [{ name: 'proxy', image: 'envoy', restartPolicy: 'Always' }], ...apart('sidecar') }),
      2,
    ),
    deployment(
      'secretive',
      podSpec(node, 'nginx', container({ args: [PLANTED], env: [{ name: 'KEY', value: PLANTED }] })),
    ),
    deployment('crashing', podSpec(node, 'crash-loop')),
    deployment('too-big', pod(container({ resources: { requests: { memory: '100Gi' } } }))),
    withVolume('cloud-disk', 'hcloud-volumes', pod({ nodeSelector: { tier: 'apps' } })),
    withVolume('local-disk', 'local-path', podSpec(node)),
    ofKind('StatefulSet', 'quorum', pod(apart('quorum')), { replicas: 3 }),
    budget('quorum', { minAvailable: 2 }),
    ofKind('DaemonSet', 'agent', pod({ nodeSelector: { tier: 'apps' } })),
    { ...job('batch', podSpec(node)), spec: { ...job('batch', podSpec(node)).spec, backoffLimit: 6 } },
  ]);
  // No operator runs here to recreate its pod, so that stays off the node that is drained.
  await createQueue(lab, podSpec(other));

  await untilVariedWorkloadsRun(lab);
}

/** Waits until every pod is there, and all are ready but the two that never will be. */
export async function untilVariedWorkloadsRun(lab: Lab): Promise<void> {
  const unready = async () => {
    const pods = await podsOf(lab);
    return pods.length < 31
      ? ['not all are created']
      : pods.filter(({ ready }) => !ready).map(({ name }) => name.replace(/-\w+-\w+$/, ''));
  };
  await expect.poll(unready, PATIENTLY).toEqual(['crashing', 'too-big']);
}

/** A custom resource with a scale, and its one pod. */
export async function createQueue(lab: Lab, spec: object): Promise<void> {
  await createKinds(lab, [QUEUE_KIND]);
  const queue = {
    apiVersion: 'example.com/v1',
    kind: 'Queue',
    metadata: { name: 'queue' },
    spec: { replicas: 1, password: PLANTED },
  };
  await create(lab, [queue]);
  const uid = await lab.kubectl(['get', 'queue/queue', '-o=jsonpath={.metadata.uid}']);
  const ownerReferences = [{ apiVersion: queue.apiVersion, kind: 'Queue', name: 'queue', uid, controller: true }];
  await create(lab, [
    { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'queue-0', labels: { app: 'queue' }, ownerReferences }, spec },
  ]);
}

/** Those of the default namespace, by name. */
export async function podsOf(lab: Pick<Lab, 'kubectl'>): Promise<{ name: string; node?: string; ready: boolean }[]> {
  const columns =
    '{range .items[*]}{.metadata.name},{.spec.nodeName},{.status.conditions[?(@.type=="Ready")].status} {end}';
  const rows = (await lab.kubectl(['get', 'pods', `-o=jsonpath=${columns}`])).split(' ').filter(Boolean);
  return rows
    .map((row) => row.split(','))
    .map(([name, node, ready]) => ({ name: name!, node, ready: ready === 'True' }));
}
