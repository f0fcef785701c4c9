// The world's workloads, as the API shows them.
import type { BatchJob } from '../../model/kube/details.js';
import type { Attachment, Budget, Pod, Service, Volume, Workload } from '../../model/kube/objects.js';
import type { Host } from './host.js';
import { conditionOf, metadataOf } from './objects.js';
import type { App, Instance, Workloads } from './workloads.js';

const namespace = 'shop';
const knownControllers = new Map<string, Workload[]>();
const knownPods = new WeakMap<Instance, { readonly key: string; readonly pod: Pod }>();

export function podsOf(workloads: Workloads): Pod[] {
  return workloads.pods.map((instance) => {
    const ready = workloads.looksReady(instance);
    const key = `${instance.state}${instance.host?.id ?? ''}${ready ? '+' : '-'}${instance.oomKills}`;
    const known = knownPods.get(instance);
    if (known?.key === key) return known.pod;
    const pod = podOf(instance, ready);
    knownPods.set(instance, { key, pod });
    return pod;
  });
}

export function controllersOf({ apps }: Workloads, nodeCount: number): Workload[] {
  const key = `${nodeCount} ${apps.map(({ name, scale }) => (scale ? JSON.stringify([name, scale]) : name)).join()}`;
  const controllers = knownControllers.get(key) ?? newControllers(apps, nodeCount);
  knownControllers.set(key, controllers);
  return controllers;
}

function newControllers(apps: readonly App[], nodeCount: number): Workload[] {
  return apps.flatMap((app) => {
    const { name, kind, scale } = app;
    if (kind === 'Job') return [];
    const { replicas } = scale ?? app;
    const controller: Workload = {
      kind,
      metadata: metadataOf(name, {
        namespace,
        labels: scale?.labels ?? {},
        resourceVersion: JSON.stringify(scale ?? {}),
      }),
      spec: { replicas, template: { spec: { nodeName: undefined } } },
      status: { observedGeneration: 0, desiredNumberScheduled: kind === 'DaemonSet' ? nodeCount : 0 },
    };
    if (kind !== 'Deployment') return [controller];
    const metadata = metadataOf(`${name}-set`, { namespace, ownerReferences: [{ kind, name, controller: true }] });
    return [controller, { ...controller, kind: 'ReplicaSet', metadata }];
  });
}

export function jobsOf({ apps }: Workloads): BatchJob[] {
  return apps
    .filter(({ kind }) => kind === 'Job')
    .map(({ name }) => ({
      metadata: metadataOf(name, { namespace }),
      spec: { backoffLimit: 0 },
      status: { failed: 0 },
    }));
}

export function servicesOf({ hasBalancedService }: Workloads): Service[] {
  const spec = { type: 'LoadBalancer', selector: { app: 'web' }, clusterIPs: [], externalIPs: [] };
  const status = { loadBalancer: { ingress: [] } };
  return hasBalancedService ? [{ metadata: metadataOf('web', { namespace }), spec, status }] : [];
}

export function budgetsOf(workloads: Workloads): Budget[] {
  const budgetOf = (app: App): Budget => ({
    metadata: metadataOf(app.name, { namespace }),
    spec: {
      selector: { matchLabels: { app: app.name }, matchExpressions: [] },
      minAvailable: app.minAvailable,
      unhealthyPodEvictionPolicy: undefined,
    },
    status: { disruptionsAllowed: workloads.disruptionsAllowed(app), expectedPods: app.replicas, conditions: [] },
  });
  return workloads.apps.filter(({ minAvailable }) => minAvailable > 0).map(budgetOf);
}

export function volumesOf({ apps }: Workloads): Volume[] {
  const owners = apps
    .filter(({ kind }) => kind === 'StatefulSet')
    .flatMap(({ name, replicas }) => Array.from({ length: replicas }, (_, ordinal) => `${name}-${ordinal}`));
  return owners.map((pod) => ({
    metadata: metadataOf(`pv-${pod}`),
    spec: { claimRef: { namespace, name: `data-${pod}` }, csi: { driver: 'csi.hetzner.cloud', volumeHandle: pod } },
  }));
}

/** Volumes as local-path makes them. No pod has one mounted. */
export function localVolumesOf(hosts: readonly Host[]): Volume[] {
  return hosts
    .filter(({ hasLocalData }) => hasLocalData)
    .map(({ name }) => {
      const matchExpressions = [{ key: 'kubernetes.io/hostname', operator: 'In', values: [name] }];
      const nodeAffinity = { required: { nodeSelectorTerms: [{ matchExpressions, matchFields: [] }] } };
      return { metadata: metadataOf(`pv-local-${name}`), spec: { claimRef: { namespace, name }, nodeAffinity } };
    });
}

export function attachmentsOf({ attached }: Workloads): Attachment[] {
  return [...attached].map(([pod, { name }]) => ({
    metadata: metadataOf(`csi-${pod}-${name}`),
    spec: { nodeName: name, source: { persistentVolumeName: `pv-${pod}` } },
    status: {},
  }));
}

function podOf({ app, name, uid, created, host, state, oomKills }: Instance, ready: boolean): Pod {
  const owner = app.kind === 'Deployment' ? { kind: 'ReplicaSet', name: `${app.name}-set` } : app;
  const resources = { requests: { cpu: '10m', memory: '16Mi' } };
  const killed = { terminated: { reason: 'OOMKilled', startedAt: created, finishedAt: created } };
  return {
    metadata: metadataOf(name, {
      namespace,
      uid,
      creationTimestamp: created,
      deletionTimestamp: state === 'terminating' ? created : undefined,
      labels: { app: app.name },
      ownerReferences: [{ kind: owner.kind, name: owner.name, controller: true }],
    }),
    spec: {
      nodeName: host?.name,
      hostname: undefined,
      nodeSelector: {},
      topologySpreadConstraints: [],
      tolerations: app.toleratesCordon ? [{ key: '', operator: 'Exists', value: '', effect: '' }] : [],
      containers: [{ name: 'main', image: `shop/${app.name}:1`, restartPolicy: undefined, resources, ports: [] }],
      initContainers: [],
      overhead: {},
      resources: { requests: {} },
      volumes:
        app.kind === 'StatefulSet' ? [{ name: 'data', persistentVolumeClaim: { claimName: `data-${name}` } }] : [],
    },
    status: {
      phase: state === 'pending' ? 'Pending' : 'Running',
      reason: undefined,
      conditions: [
        conditionOf('Ready', ready ? 'True' : 'False'),
        conditionOf('PodScheduled', host ? 'True' : 'False'),
      ],
      containerStatuses: oomKills > 0 ? [{ name: 'main', restartCount: oomKills, state: {}, lastState: killed }] : [],
      initContainerStatuses: [],
    },
  };
}
