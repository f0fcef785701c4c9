// Removes a control plane from etcd, after handing its duties to another one.
import { apiIsReady } from '../../../clients/kubernetes/port.js';
import { addressesOf } from '../../../model/hetzner/objects.js';
import { membersOfNode, REMOVE_MEMBER, REMOVED_MEMBER } from '../../../model/kube/members.js';
import { isReady, servesApi } from '../../../model/kube/objects.js';
import { Failure } from '../../../model/util/errors.js';
import { listed } from '../../../model/util/text.js';
import { hostIn } from '../../../model/util/url.js';
import type { NodeHandle } from '../../engine/node.js';
import type { Work } from '../../engine/procedure.js';
import { done, missing, once, type Step, waiting } from '../../engine/runner.js';
import type { ManagedNode } from '../../fleet/fleet.js';
import { type Guest, hostOf, readGuest } from '../../fleet/guests.js';
import { readMembers } from '../../fleet/members.js';
import { useAnotherMember } from '../../steps/take-out.js';
import type { Configuration } from './configuration.js';
import type { Edit } from './roster.js';

/**
 * True as soon as the removal has been requested. There is no way back from then on, because k3s may carry it out at
 * any moment.
 */
export function hasLeftEtcd({ role, node }: ManagedNode): boolean {
  return (
    role === 'control-plane' &&
    (!node || REMOVE_MEMBER in node.metadata.annotations || REMOVED_MEMBER in node.metadata.annotations)
  );
}

/** The control plane that takes over this one's duties: its successor, or else one that this run leaves alone. */
function heirOf({ node, job, later }: Work): ManagedNode {
  const rank = ({ address }: ManagedNode): number =>
    address === job.removal?.successor?.address
      ? 0
      : 1 + Number(later.some(({ target }) => target.address === address));
  const [heir] = node.fleet.nodes
    .filter((other) => other.name !== node.name && other.node && servesApi(other.node) && isReady(other.node))
    .sort((a, b) => rank(a) - rank(b));
  if (heir) return heir;
  throw new Failure(`No other control plane is Ready to take over from ${node.name}.`);
}

export async function bootstrapEdits(work: Work, configuration: Configuration): Promise<Edit[]> {
  const isBootstrap = work.node.isControlPlane && (await configuration.roster()).bootstrap === work.node.target.address;
  return isBootstrap ? [{ kind: 'bootstrap', address: heirOf(work).address }] : [];
}

/**
 * Hands a control plane's duties to another one. If the node returns to service, only the last step has to be undone.
 */
export function handOver(work: Work, configuration: Configuration): Step[] {
  if (!work.node.isControlPlane) return [];
  const moveBootstrap = async (): Promise<string | undefined> => {
    const undo = await configuration.edit(...(await bootstrapEdits(work, configuration)));
    return undo ? `new nodes now join ${heirOf(work).name}` : 'it is not the bootstrap node';
  };
  return [
    copyManifests(work),
    {
      ...once('move the bootstrap role', 'answer', moveBootstrap),
      when: () => work.node.target.declared !== undefined,
    },
    moveApiAddress(work),
    useAnotherMember(work),
    k3sRetired(work, true),
  ];
}

export function leaveEtcd(work: Work): Step[] {
  const { session, guard, node } = work;
  if (!node.isControlPlane) return [];
  const stop = async (): Promise<void> => {
    const k3s = node.host?.k3s('server');
    if (k3s) await guard.stopK3s(node, k3s);
  };
  const removeMember: Step = {
    name: 'remove the etcd member',
    limit: 'boot',
    when: () =>
      node.fleet.guests.answered.size === 0 ||
      [...node.fleet.guests.answered.values()].some(({ setup }) => setup.datastore === 'etcd'),
    async check() {
      const others = node.fleet.nodes.filter(({ name }) => name !== node.name);
      const [members] = await Promise.all([readMembers(session, others), node.readNode()]);
      if (membersOfNode(members, node.nodeName).length === 0)
        return done(`etcd lists ${members.length} members, and not this one`);
      return hasLeftEtcd(node.seen)
        ? waiting("it is still on etcd's member list")
        : missing('its removal is not requested');
    },
    act: () => guard.removeMember(node),
    remedy: 'If k3s has not removed it, do that with "etcdctl member remove" on another control plane.',
  };
  // The shutdown stops k3s too, so a guest that does not answer is no reason to stop here.
  return [removeMember, { ...once('stop k3s', 'answer', stop), optional: true, when: () => isReachable(node) }];
}

/** A removed member's k3s exits. Started again, it would join as a new member, or found a second, empty cluster. */
export function k3sRetired({ node }: Work, wanted: boolean): Step {
  return {
    name: wanted ? 'keep k3s from starting again' : 'let k3s start again',
    limit: 'boot',
    when: () =>
      node.isControlPlane && (wanted ? isReachable(node) : node.host !== undefined && node.server.status === 'running'),
    check: async () =>
      (await node.host?.k3s('server').isRetired()) === wanted
        ? done()
        : missing(`the systemd drop-in is ${wanted ? 'missing' : 'still there'}`),
    act: async () => node.host?.k3s('server').setRetired(wanted),
  };
}

/**
 * The run may be reaching the API through a tunnel, so this checks the kubeconfig's own address. If that does not
 * answer, the operator gets a notice.
 */
export function kubeconfigWorks({ session: { kubernetes }, node }: Work): Step {
  return {
    name: 'your kubeconfig',
    limit: 'answer',
    optional: true,
    when: () => node.isControlPlane,
    async check() {
      const { server } = await kubernetes.identity();
      return (await apiIsReady(kubernetes, server)) ? done() : waiting(`${server} does not answer`);
    },
    remedy: `It seems to have led to ${node.name}. Point it at another control plane.`,
  };
}

/** A server that never joined may never have come up. One that an earlier run has shut down had all this done before. */
function isReachable({ server, guest, host, target }: NodeHandle): boolean {
  if (target.marker?.shutdownAsked) return false;
  return server.status === 'running' && host !== undefined && (guest !== undefined || target.node !== undefined);
}

/**
 * k3s does not copy its manifests between servers, and without them nothing would keep the cloud controller installed.
 */
function copyManifests(work: Work): Step {
  const { session, node } = work;
  const copy = async (): Promise<string> => {
    const heir = heirOf(work);
    const host = hostOf(session, heir.server);
    if (!host) throw new Failure(`The manifests of ${node.name} cannot be copied without SSH.`);
    const manifestsOf = ({ host, setup }: Guest): ReturnType<Guest['host']['manifests']> => host.manifests(setup);
    const from = manifestsOf(node.guest ?? (await node.measure()));
    const to = manifestsOf(node.fleet.guests.answered.get(heir.name) ?? (await readGuest(host)));
    const [own, theirs] = await Promise.all([from.list(), to.list()]);
    const lacking = own.filter((path) => !theirs.includes(path));
    for (const path of lacking) await to.write(path, await from.read(path));
    return lacking.length > 0 ? `${listed(lacking)} copied to ${heir.name}` : `${heir.name} has all that this one has`;
  };
  return {
    ...once('hand over the manifests', 'answer', copy),
    when: () => isReachable(node) && node.target.node !== undefined,
  };
}

function moveApiAddress(work: Work): Step {
  const { session, node } = work;
  const { kubernetes } = session;
  const wanted = async (): Promise<string | undefined> => {
    const url = new URL((await kubernetes.identity()).server);
    const own = addressesOf(node.server);
    const kind = (['ipv4', 'ipv6', 'privateIp'] as const).find((each) => own[each] === hostIn(url));
    if (!kind) return undefined;
    const heir = heirOf(work);
    const address = addressesOf(heir.server)[kind];
    if (!address)
      throw new Failure(
        `The kubeconfig leads to ${node.name}, and ${heir.name} has no address of that kind. Point it at another control plane.`,
      );
    url.hostname = kind === 'ipv6' ? `[${address}]` : address;
    return url.href.replace(/\/$/, '');
  };
  let problem: string | undefined;
  return {
    name: 'move the API address',
    limit: 'answer',
    repeatAfterMs: 0,
    check: async () => ((await wanted()) ? missing(problem ?? `the kubeconfig leads to ${node.name}`) : done()),
    async act() {
      const url = await wanted();
      if (url === undefined) return;
      if (!(await kubernetes.moveAddress(url))) problem = `the API does not answer at ${url}`;
      else
        session.emit({
          type: 'notice',
          message: `Your kubeconfig now leads to ${url}. Change every other copy of it too.`,
        });
    },
    remedy: "Check the firewall, and that the API's certificate names that address.",
  };
}
