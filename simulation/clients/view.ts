import type { Details } from '../../model/kube/details.js';
import type { ClusterView } from '../../model/kube/view.js';
import { EPOCH } from '../loop.js';
import { attachmentsOf, budgetsOf, controllersOf, podsOf, volumesOf } from '../world/workload-objects.js';
import type { World } from '../world/world.js';

/** The simulated cluster has no service, no ingress and no add-on. */
export function viewOf({ stage, nodes, workloads }: World): ClusterView {
  const all = nodes.all();
  return {
    readAt: EPOCH + stage.loop.now,
    nodes: all,
    pods: podsOf(workloads),
    workloads: controllersOf(workloads, all.length),
    budgets: budgetsOf(workloads),
    volumes: volumesOf(workloads),
    attachments: attachmentsOf(workloads),
    services: [],
    ingresses: [],
    custom: {},
  };
}

export function detailsOf(): Details {
  return {
    namespaces: [],
    csiNodes: [],
    claims: [],
    jobs: [],
    autoscalers: [],
    validatingWebhooks: [],
    mutatingWebhooks: [],
  };
}
