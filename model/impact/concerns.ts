// Effects of a run beyond the workloads that it moves. None of them is a reason to refuse.
import type { Concern } from '../consent/concern.js';
import { nameOf, type Service } from '../kube/objects.js';
import { loadBalancersOf, podsBehind, servedWebhooks } from '../kube/services.js';
import { type ClusterView, nodeNamed } from '../kube/view.js';
import { listed } from '../util/text.js';
import type { FloatingAddress, WorkloadImpact } from './impact.js';
import { ownersIn, titleOf } from './owners.js';

export function impactConcerns(
  view: ClusterView,
  nodeNames: readonly string[],
  workloads: readonly WorkloadImpact[],
): Concern[] {
  return [
    ...workloads.flatMap((workload) => [...gaps(view, workload), ...awaitedWork(workload)]),
    ...localTargets(view, workloads),
    ...publishedAddresses(view, nodeNames),
  ];
}

export function floatingIpConcerns(addresses: readonly FloatingAddress[]): Concern[] {
  return addresses.map(({ ip, node }) => ({
    rule: 'floating-ip',
    severity: 'warning',
    message: `Floating IP ${ip} is down while ${node} is off, unless something moves it. It is checked after the boot.`,
    remedy: 'Assign it to another server first.',
  }));
}

function gaps(view: ClusterView, workload: WorkloadImpact): Concern[] {
  const { name, effect, reason, remedy, roles, fewestReady } = workload;
  if (fewestReady > 0 || !['down', 'killed', 'interrupted'].includes(effect)) return [];
  const isShort = effect === 'interrupted';
  const gap = (what: string): Omit<Concern, 'rule'> => ({
    severity: isShort ? 'note' : 'warning',
    message: `There is a ${isShort ? 'short ' : ''}gap in ${what}: ${name} is ${effect}${effect === 'down' ? '' : ' because'} ${reason}.`,
    remedy: remedy && sentence(remedy),
  });
  const concerns: Concern[] = [];
  if (roles.includes('dns')) concerns.push({ rule: 'dns-gap', ...gap('cluster DNS') });
  if (roles.includes('ingress')) concerns.push({ rule: 'ingress-gap', ...gap('all traffic through the ingress') });
  if (roles.includes('webhook')) concerns.push({ rule: 'webhook-gap', ...gap(admissionBy(view, workload)) });
  return concerns;
}

function admissionBy(view: ClusterView, workload: WorkloadImpact): string {
  const own = new Set(ownersIn(view).find((owner) => titleOf(owner) === titleOf(workload))?.pods);
  const webhooks = servedWebhooks(view).flatMap(({ webhook, pods }) =>
    pods.some((pod) => own.has(pod)) ? webhook : [],
  );
  const closed = webhooks.filter(({ failurePolicy }) => failurePolicy === 'Fail');
  const names = [...new Set((closed.length > 0 ? closed : webhooks).map(({ name }) => name))];
  return `admission webhook ${listed(names, 2)}, whose requests ${closed.length > 0 ? 'fail' : 'pass unchecked'} meanwhile`;
}

function awaitedWork({ kind, name, effect, reason, remedy, isAwaited }: WorkloadImpact): Concern[] {
  if (!isAwaited) return [];
  const then =
    effect === 'awaited'
      ? ' If it runs past the drain timeout, its node returns to service without being resized.'
      : '';
  const message = `${kind} ${name} is ${effect}${['awaited', 'killed', 'down'].includes(effect) ? '' : ':'} ${reason}.${then}`;
  return [{ rule: 'unrepeatable-work', severity: 'warning', message, remedy: remedy && sentence(remedy) }];
}

/** With the policy Local a node forwards only to its own pods, so a load balancer's target fails when they go. */
function localTargets(view: ClusterView, workloads: readonly WorkloadImpact[]): Concern[] {
  const touched = new Set(workloads.filter(({ nodes }) => nodes.length > 0).map(titleOf));
  const pods = new Set(ownersIn(view).flatMap((owner) => (touched.has(titleOf(owner)) ? owner.pods : [])));
  const services = loadBalancersOf(view).filter((service) => podsBehind(view, service).some((pod) => pods.has(pod)));
  if (services.length === 0) return [];
  const label = (service: Service): string =>
    nameOf(service) + (service.spec.externalTrafficPolicy === 'Local' ? ' (externalTrafficPolicy Local)' : '');
  const message = `During the work on it, each node is taken out of the load balancer of ${listed(services.map(label), 3)}. Connections through it are cut.`;
  return [{ rule: 'load-balancer-target', severity: 'note', message }];
}

/** k3s's ServiceLB has no balancer in front of the nodes: clients come straight to their addresses. */
function publishedAddresses(view: ClusterView, nodeNames: readonly string[]): Concern[] {
  const addresses = new Set(
    nodeNames.flatMap((name) => nodeNamed(view, name)?.status.addresses.map(({ address }) => address) ?? []),
  );
  const services = loadBalancersOf(view).filter(({ status }) =>
    status.loadBalancer.ingress.some(({ ip }) => ip !== undefined && addresses.has(ip)),
  );
  if (services.length === 0) return [];
  const message = `The nodes' own addresses are published for ${listed(services.map(nameOf), 3)}. DNS that points at a node is not moved while that node is off.`;
  return [{ rule: 'node-address-published', severity: 'warning', message }];
}

/** A remedy that stands on its own. */
function sentence(phrase: string): string {
  return `${phrase.charAt(0).toUpperCase()}${phrase.slice(1)}.`;
}
