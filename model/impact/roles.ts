import type { Pod } from '../kube/objects.js';
import { loadBalancersOf, podsBehind, servedWebhooks } from '../kube/services.js';
import { runsToCompletion } from '../kube/unrepeatable.js';
import type { ClusterView } from '../kube/view.js';
import type { WorkloadRole } from './impact.js';
import type { Owner } from './owners.js';

/** No object says which pods serve the Ingresses, so the controllers are known by the names that their charts give them. */
const INGRESS_CONTROLLER =
  /^(traefik|contour|envoy|kong|(\w+-)*ingress(gateway|-nginx)?(-controller)?|haproxy-ingress|ingress-nginx-\w+)$/;
const NAME_LABELS = ['app.kubernetes.io/name', 'app', 'k8s-app'];

/** Tells what others depend on a workload for. */
export function rolesIn(view: ClusterView): (owner: Owner) => WorkloadRole[] {
  const admitting = new Set(servedWebhooks(view).flatMap(({ pods }) => pods));
  const balanced = new Set(loadBalancersOf(view).flatMap((service) => podsBehind(view, service)));
  const tests: [WorkloadRole, (pod: Pod) => boolean][] = [
    ['dns', (pod) => pod.metadata.labels['k8s-app'] === 'kube-dns'],
    ['ingress', isIngressController],
    ['webhook', (pod) => admitting.has(pod)],
    ['load-balancer', (pod) => balanced.has(pod)],
  ];
  return ({ pods }) => {
    const lasting = pods.filter((pod) => !runsToCompletion(pod));
    return tests.filter(([, test]) => lasting.some(test)).map(([role]) => role);
  };
}

function isIngressController({ metadata: { labels } }: Pod): boolean {
  if (labels['app.kubernetes.io/component'] === 'default-backend') return false;
  // The pods of k3s's ServiceLB are named after the Service that they forward to.
  return NAME_LABELS.map((key) => labels[key] ?? '').some(
    (name) => INGRESS_CONTROLLER.test(name) && !name.startsWith('svclb-'),
  );
}
