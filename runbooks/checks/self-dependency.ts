import type { Backend } from '../../clients/terraform/working-directory.js';
import type { Workstation } from '../../clients/workstation/port.js';
import { type Concern, refusal } from '../../model/consent/concern.js';
import { allAddressesOf } from '../../model/hetzner/objects.js';
import { bootId, type Ingress } from '../../model/kube/objects.js';
import { selfDependencyConcerns } from '../../model/rules/self-dependency.js';
import type { Fleet, ManagedNode } from '../fleet/fleet.js';
import type { Guest } from '../fleet/guests.js';
import { type Check, powerCycled } from './check.js';

/** What would leave the run without its tools while the node is off, or keep the node from coming back. */
export const selfDependency: Check = {
  at: ['plan'],
  async run({ session: { project, workstation, kubernetes }, fleet, outage }) {
    const backend = (await project.terraform()).backend();
    const targets = powerCycled(outage).map(({ target }) => target);
    const ingresses = targets.length > 0 && backend.hosts.length > 0 ? await kubernetes.ingresses() : [];
    return (
      await Promise.all(targets.map((target) => dependenciesOn(target, fleet, workstation, backend, ingresses)))
    ).flat();
  },
};

async function dependenciesOn(
  { name, nodeName, node, server }: ManagedNode,
  fleet: Fleet,
  workstation: Workstation,
  stateBackend: Backend,
  ingresses: readonly Ingress[],
): Promise<Concern[]> {
  const guest = fleet.guests.answered.get(name);
  const concerns = selfDependencyConcerns(fleet.view, nodeName, {
    hostname: workstation.hostname,
    stateBackend,
    ingresses,
  });
  const addresses = [...allAddressesOf(server), ...(guest?.setup.addresses ?? [])];
  const isThisServer = async (host: string): Promise<boolean> =>
    host === name || (await workstation.resolve(host)).some((address) => addresses.includes(address));

  // A container shares its host's boot id, so this also finds a CI runner on the node.
  if (node && workstation.bootId !== undefined && workstation.bootId === bootId(node)) {
    const message = `This command is running on ${name}, and would go down with it.`;
    concerns.push(refusal('runs-on-target', message, 'Run it from a machine outside the cluster.'));
  }
  for (const host of stateBackend.hosts) {
    if (!(await isThisServer(host))) continue;
    const message = `Terraform's state is kept at ${host}, which is ${name}: the apply could not save it.`;
    concerns.push(refusal('state-on-target', message, 'Move the state out of the cluster first.'));
  }
  const jumpHosts = [...fleet.guests.answered.values()].flatMap(({ host }) => host.route.jumpHosts);
  for (const { host, port } of new Map(jumpHosts.map((hop) => [`${hop.host} ${hop.port}`, hop])).values()) {
    const route = guest?.host.route;
    if (!(route?.host === host && route.port === port) && !(await isThisServer(host))) continue;
    const message = `${name} is the SSH jump host (${host}), so the other nodes could not be reached while it is off.`;
    concerns.push(refusal('jump-host-on-target', message, 'Resize it in a run of its own, through another jump host.'));
  }
  return [...concerns, ...(guest ? setupConcerns(name, guest) : [])];
}

function setupConcerns(name: string, { setup }: Guest): Concern[] {
  const { staticPolicies, flannelInterface, interfaces, kubeletRoot } = setup;
  const concerns = staticPolicies.map((manager) =>
    refusal(
      'static-policy',
      `The kubelet on ${name} has a static ${manager} manager policy, and refuses to start once the hardware has changed.`,
      `Turn the policy off for the resize, deleting ${kubeletRoot}/${manager}_manager_state, and on again afterwards.`,
    ),
  );
  if (flannelInterface === undefined || interfaces.includes(flannelInterface)) return concerns;
  const message = `k3s on ${name} is set to flannel-iface ${flannelInterface}, which does not exist (it has ${interfaces.join(', ')}), so k3s would not start again.`;
  return [...concerns, refusal('flannel-iface', message, "Correct flannel-iface, or the interface's name, first.")];
}
