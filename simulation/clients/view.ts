import type { Details } from '../../model/kube/details.js';
import type { ClusterView } from '../../model/kube/view.js';
import { EPOCH } from '../loop.js';
import {
  attachmentsOf,
  budgetsOf,
  controllersOf,
  jobsOf,
  localVolumesOf,
  podsOf,
  servicesOf,
  volumesOf,
} from '../world/workload-objects.js';
import type { World } from '../world/world.js';

/** The simulated cluster has no ingress and no add-on. */
export function viewOf({ stage, hosts, nodes, workloads }: World): ClusterView {
  const all = nodes.all();
  return {
    readAt: EPOCH + stage.loop.now,
    nodes: all,
    pods: podsOf(workloads),
    workloads: controllersOf(workloads, all.length),
    budgets: budgetsOf(workloads),
    volumes: [...volumesOf(workloads), ...localVolumesOf(hosts)],
    attachments: attachmentsOf(workloads),
    services: servicesOf(workloads),
    custom: {},
  };
}

export function detailsOf({ workloads }: World): Details {
  return {
    namespaces: [],
    csiNodes: [],
    claims: [],
    jobs: jobsOf(workloads),
    autoscalers: [],
    validatingWebhooks: [],
    mutatingWebhooks: [],
  };
}
