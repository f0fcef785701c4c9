// The input of a copy: objects as the API server lists them.
import { ALLOWED, type RawObjects } from '../../model/copy/allowed.js';
import * as kube from '../../model/kube/objects.js';
import type { ClusterView } from '../../model/kube/view.js';
import { NOW } from './kube-objects.js';

export function rawObjects(some: Partial<RawObjects>): RawObjects {
  return { ...Object.fromEntries(['Node', ...Object.keys(ALLOWED)].map((kind) => [kind, []])), ...some } as RawObjects;
}

export function viewOfRaw(raw: RawObjects): ClusterView {
  const kinds = ['Deployment', 'ReplicaSet', 'StatefulSet', 'DaemonSet'] as const;
  return {
    ...{ readAt: NOW, volumes: [], attachments: [], services: [], custom: {} },
    nodes: raw.Node.map((each) => kube.nodeSchema.parse(each)),
    pods: raw.Pod.map((each) => kube.podSchema.parse(each)),
    workloads: kinds.flatMap((kind) =>
      raw[kind].map((each) => kube.workloadSchema.parse({ kind, ...(each as object) })),
    ),
    budgets: raw.PodDisruptionBudget.map((each) => kube.budgetSchema.parse(each)),
  };
}
