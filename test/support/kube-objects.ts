// Builders for Kubernetes objects. Each goes through the product's schema, as a reply from the API would.
import type { Concern } from '../../model/consent/concern.js';
import { DATABASES } from '../../model/addons/cloudnative-pg.js';
import { REPLICAS, SETTINGS, VOLUMES } from '../../model/addons/longhorn.js';
import * as kube from '../../model/kube/objects.js';
import type { ClusterView } from '../../model/kube/view.js';

type Labels = Record<string, string>;
type Extra = { metadata?: object; spec?: object; status?: object };

export const NOW = Date.parse('2026-03-01T12:00:00Z');
export const LATER = { creationTimestamp: '2026-03-01T12:05:00Z' };
export const GOING = { deletionTimestamp: '2026-03-01T12:05:00Z' };
export const HOSTNAME = 'kubernetes.io/hostname';

const created = { creationTimestamp: '2026-01-01T00:00:00Z' };
const named = (name: string) => ({ name, namespace: 'app', ...created });
export const ownedBy = (kind: string, name: string) => ({ ownerReferences: [{ kind, name, controller: true }] });
export const requesting = (requests: Labels) => ({ containers: [{ name: 'main', resources: { requests } }] });

export function node(name: string, options: Extra & { labels?: Labels; conditions?: Labels } = {}) {
  const size = { cpu: '2', memory: '4Gi', 'ephemeral-storage': '40Gi', pods: '110' };
  const conditions = Object.entries({ Ready: 'True', ...options.conditions }).map(([type, status]) => ({
    type,
    status,
  }));
  return kube.nodeSchema.parse({
    metadata: { name, ...created, labels: { [HOSTNAME]: name, ...options.labels }, ...options.metadata },
    spec: options.spec,
    status: { capacity: size, allocatable: size, conditions, ...options.status },
  });
}

export function server(name: string, conditions: Labels = {}, roles = ['control-plane', 'etcd']) {
  const labels = Object.fromEntries(roles.map((role) => [`node-role.kubernetes.io/${role}`, 'true']));
  return node(name, { labels, conditions });
}

export const UNREADY = { conditions: [{ type: 'Ready', status: 'False' }] };
export const UNSCHEDULABLE = { phase: 'Pending', conditions: [{ type: 'PodScheduled', status: 'False' }] };
export const CRASHING = {
  ...UNREADY,
  containerStatuses: [{ name: 'main', restartCount: 9, state: { waiting: { reason: 'CrashLoopBackOff' } } }],
};

/** Pod `web-1` has the label app=web and belongs to StatefulSet `web`. It is ready. */
export function pod(name: string, nodeName: string | undefined, { metadata, spec, status }: Extra = {}) {
  const app = name.replace(/-\w+$/, '');
  return kube.podSchema.parse({
    metadata: { ...named(name), labels: { app }, ...ownedBy('StatefulSet', app), ...metadata },
    spec: { nodeName, ...spec },
    status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }], ...status },
  });
}

export function workload(kind: string, name: string, replicas: number, { metadata, spec, status }: Extra = {}) {
  return kube.workloadSchema.parse({
    kind,
    metadata: { ...named(name), generation: 1, ...metadata },
    spec: { replicas, ...spec },
    status: { observedGeneration: 1, desiredNumberScheduled: replicas, ...status },
  });
}

export function budget(name: string, spec: object, { metadata, status }: Extra = {}) {
  const selector = { matchLabels: { app: name } };
  return kube.budgetSchema.parse({ metadata: { ...named(name), ...metadata }, spec: { selector, ...spec }, status });
}

export const mounting = (claimName: string) => ({ volumes: [{ name: 'data', persistentVolumeClaim: { claimName } }] });

/** Volume `pv-NAME`, bound to claim `app/NAME`, within reach of nodes that have the given label. */
export function volume(claim: string, reach?: [key: string, value: string]) {
  const term = reach && { matchExpressions: [{ key: reach[0], operator: 'In', values: [reach[1]] }] };
  return kube.volumeSchema.parse({
    metadata: { name: `pv-${claim}` },
    spec: {
      claimRef: { namespace: 'app', name: claim },
      csi: { driver: 'csi.hetzner.cloud', volumeHandle: claim },
      nodeAffinity: term && { required: { nodeSelectorTerms: [term] } },
    },
  });
}

export function attachment(claim: string, nodeName: string, status?: object) {
  const spec = { nodeName, source: { persistentVolumeName: `pv-${claim}` } };
  return kube.attachmentSchema.parse({ metadata: { name: `csi-${claim}` }, spec, status });
}

/** Database `app/pg` as CloudNativePG runs it, with one instance on each given node. The first is the primary. */
export function database(nodes: string[], options: { unready?: number[]; status?: object; instances?: number } = {}) {
  const { unready = [], instances = nodes.length } = options;
  const labels = (role: string) => ({ 'cnpg.io/cluster': 'pg', 'cnpg.io/instanceRole': role });
  const guard = (name: string, role: string, minAvailable: number) =>
    budget(name, { minAvailable, selector: { matchLabels: labels(role) } }, { metadata: ownedBy('Cluster', 'pg') });
  const status = {
    phase: unready.length > 0 ? 'Waiting for the instances to become active' : 'Cluster in healthy state',
    readyInstances: nodes.length - unready.length,
    currentPrimary: 'pg-1',
    targetPrimary: 'pg-1',
    ...options.status,
  };
  return {
    custom: { [DATABASES.name]: [DATABASES.schema.parse({ metadata: named('pg'), spec: { instances }, status })] },
    budgets: [guard('pg-primary', 'primary', 1), ...(instances > 2 ? [guard('pg', 'replica', instances - 2)] : [])],
    pods: nodes.map((nodeName, index) =>
      pod(`pg-${index + 1}`, nodeName, {
        metadata: { labels: labels(index === 0 ? 'primary' : 'replica'), ...ownedBy('Cluster', 'pg') },
        spec: mounting(`pg-${index + 1}`),
        status: unready.includes(index + 1) ? UNREADY : {},
      }),
    ),
  };
}

/** Longhorn volume `vol`, with a healthy replica on each given node. */
export function longhorn(nodes: string[], status: object = {}, policy?: string) {
  const spec = (nodeID: string) => ({ volumeName: 'vol', nodeID, healthyAt: created.creationTimestamp });
  const setting = { metadata: named('node-drain-policy'), value: policy };
  return {
    custom: {
      [VOLUMES.name]: [
        VOLUMES.schema.parse({
          metadata: named('vol'),
          status: { state: 'attached', robustness: 'healthy', currentNodeID: 'a', ...status },
        }),
      ],
      [REPLICAS.name]: nodes.map((id) => REPLICAS.schema.parse({ metadata: named(id), spec: spec(id) })),
      [SETTINGS.name]: policy ? [SETTINGS.schema.parse(setting)] : [],
    },
  };
}

/** Unless told otherwise: workers a, b and c, with nothing on them. */
export function view(parts: Partial<ClusterView> = {}): ClusterView {
  return {
    readAt: NOW,
    nodes: [node('a'), node('b'), node('c')],
    ...{ pods: [], workloads: [], budgets: [], volumes: [], attachments: [], services: [] },
    custom: {},
    ...parts,
  };
}

/** `refusal bare-pods`, for each concern. */
export const verdicts = (concerns: Concern[]) => concerns.map(({ severity, rule }) => `${severity} ${rule}`);
export const messages = (concerns: Concern[]) => concerns.map(({ message }) => message);
