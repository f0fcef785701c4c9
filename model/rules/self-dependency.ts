import { ADDONS } from '../addons/list.js';
import type { Concern } from '../consent/concern.js';
import { stopsApi } from '../kube/etcd.js';
import { type Ingress, isFinished, isServing, nameOf, type Pod, type Service } from '../kube/objects.js';
import { hasLabels } from '../kube/selector.js';
import { type ClusterView, nodeNamed } from '../kube/view.js';

interface Whereabouts {
  /** This machine's host name, which in a pod is the pod's name. */
  readonly hostname: string;
  /** Terraform's backend, and the host names or addresses in its settings. */
  readonly stateBackend?: { readonly type: string; readonly hosts: readonly string[] };
  /** The cluster's Ingresses, one of which may lead to that backend. */
  readonly ingresses?: readonly Ingress[];
}

const MOVE_STATE = 'Move the state out of this cluster for the resize (init -migrate-state)';

/** Whatever the run itself needs that would go down with the node. */
export function selfDependencyConcerns(
  view: ClusterView,
  nodeName: string,
  { hostname, stateBackend, ingresses = [] }: Whereabouts,
): Concern[] {
  const concerns: Concern[] = [];
  const refuse = (rule: string, message: string, remedy: string): void => {
    concerns.push({ rule, severity: 'refusal', message, remedy });
  };

  const ownName = hostname.toLowerCase();
  const ownPod = view.pods.find(
    (pod) =>
      pod.spec.nodeName === nodeName &&
      !isFinished(pod) &&
      (pod.spec.hostname ?? pod.metadata.name.slice(0, 63)) === ownName,
  );
  if (ownPod || ownName === nodeName) {
    const where = ownPod ? `in pod ${nameOf(ownPod)} on ${nodeName}` : `on ${nodeName}`;
    refuse('runs-on-target', `This command runs ${where}, and would go down with it.`, 'Run it from another machine.');
  }
  if (stateBackend?.type === 'kubernetes' && stopsApi(view, nodeName)) {
    refuse(
      'state-on-target',
      `Terraform keeps its state in Kubernetes, whose API stops while ${nodeName} is out.`,
      `${MOVE_STATE}.`,
    );
  }
  for (const host of new Set(stateBackend?.hosts.map((host) => host.toLowerCase()))) {
    const fact = `Terraform's state backend at ${host}`;
    const service = servicesAt(view, ingresses, host).find((service) => isServedOnlyFrom(view, service, nodeName));
    if (service) {
      refuse(
        'state-on-target',
        `${fact} is Service ${nameOf(service)}, which only ${nodeName} serves.`,
        `${MOVE_STATE}, or run the backend on another node.`,
      );
    } else if (nodeNamed(view, nodeName)?.status.addresses.some(({ address }) => address === host)) {
      refuse('state-on-target', `${fact} is on ${nodeName} itself.`, `${MOVE_STATE}.`);
    }
  }
  return concerns;
}

/** The Services that a host name or address leads to, directly or through an Ingress. */
function servicesAt(view: ClusterView, ingresses: readonly Ingress[], host: string): Service[] {
  const names = new Set<string>();
  const [, name, namespace] = /^([^.]+)\.([^.]+)(?:\.svc(?:\..*)?)?$/.exec(host) ?? [];
  if (name && namespace) names.add(`${namespace}/${name}`);
  for (const { metadata, spec } of ingresses) {
    for (const rule of spec.rules.filter((rule) => rule.host === host || rule.host === host.replace(/^[^.]+/, '*'))) {
      for (const backend of rule.http?.paths.map((path) => path.backend) ?? [spec.defaultBackend]) {
        if (backend?.service) names.add(`${metadata.namespace}/${backend.service.name}`);
      }
    }
  }
  return view.services.filter((service) => names.has(nameOf(service)) || addressesOf(service).includes(host));
}

function addressesOf({ spec, status }: Service): (string | undefined)[] {
  return [
    ...spec.clusterIPs,
    ...spec.externalIPs,
    ...status.loadBalancer.ingress.flatMap(({ ip, hostname }) => [ip, hostname]),
  ];
}

function isServedOnlyFrom(view: ClusterView, { metadata, spec }: Service, nodeName: string): boolean {
  if (Object.keys(spec.selector).length === 0) return false;
  const neighbours = view.pods.filter((pod) => pod.metadata.namespace === metadata.namespace && isServing(pod));
  const selected = neighbours.filter((pod) => hasLabels(spec.selector, pod.metadata.labels));
  // A database's Service follows its primary to any other instance.
  const standIns = ADDONS.flatMap((addon) => {
    const groups = new Set(selected.map((pod) => addon.failoverGroupOf?.(pod)).filter(Boolean));
    return neighbours.filter((pod) => groups.has(addon.failoverGroupOf?.(pod)));
  });
  const servers: Pod[] = [...selected, ...standIns];
  return servers.length > 0 && servers.every((pod) => pod.spec.nodeName === nodeName);
}
