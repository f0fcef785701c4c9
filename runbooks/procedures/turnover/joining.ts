// A new server has joined once it can do everything that its predecessor did. Its Node is Ready long before that.
import { addressesOf, type HetznerServer } from '../../../model/hetzner/objects.js';
import { belongsToNode } from '../../../model/kube/eviction.js';
import { describeHandMade, type HandMade, lackedBy } from '../../../model/kube/hand-made.js';
import { membershipProblems, membersOfNode } from '../../../model/kube/members.js';
import * as kube from '../../../model/kube/objects.js';
import { skewProblem } from '../../../model/kube/skew.js';
import type { ClusterView } from '../../../model/kube/view.js';
import { withCause } from '../../../model/kube/workloads.js';
import { Failure } from '../../../model/util/errors.js';
import { listed } from '../../../model/util/text.js';
import { askForCauses } from '../../engine/explain.js';
import { Heartbeats } from '../../engine/heartbeats.js';
import { unlessChanged } from '../../engine/journal.js';
import { NodeHandle } from '../../engine/node.js';
import { done, missing, type Step, waiting, waitingOn } from '../../engine/runner.js';
import type { Session } from '../../engine/session.js';
import { type Guest, hostOf } from '../../fleet/guests.js';
import { joinMachines } from '../../fleet/machines.js';
import { readMembers } from '../../fleet/members.js';
import { readFleetWithoutPlan } from '../../fleet/read.js';
import { askOnce, attempt } from '../../fleet/reader.js';
import { requireHardware } from '../../steps/verify.js';
import type { Creation } from './creation.js';
import { hasLeftEtcd } from './membership.js';

const UNINITIALIZED = 'node.cloudprovider.kubernetes.io/uninitialized';

/** A k3s server that is told of no other one starts a cluster of its own on an empty disk. */
export function isFounder(guest: Guest | undefined): boolean {
  return (
    guest?.setup.role === 'server' && guest.setup.config.server === undefined && guest.setup.datastore !== 'external'
  );
}

/** A server that joined halfway through its removal would get no cordon, and would leave its etcd member behind. */
export function joinIsOver({ kubernetes, clock, settings }: Session, server: HetznerServer): Step {
  return {
    name: 'let it finish joining',
    limit: 'boot',
    optional: true,
    when: () => server.status !== 'off',
    async check() {
      const nodes = await kubernetes.nodes();
      const hasNode = joinMachines({ servers: [server], nodes }).some((each) => each.server === server && each.node);
      const isYoung = clock.date() - Date.parse(server.created ?? '') < settings.timeouts.boot;
      return isYoung && !hasNode ? waiting(`${server.name} was created a moment ago, and has no Node yet`) : done();
    },
  };
}

export class Joining {
  #handle: NodeHandle | undefined;

  /** `model` is the name of the Node that the new one replaces, if there is one. */
  constructor(
    private readonly session: Session,
    private readonly creation: Creation,
    private readonly model?: string,
  ) {}

  /** Set once its Node has registered. Its fleet has it among the nodes. */
  get handle(): NodeHandle | undefined {
    return this.#handle;
  }

  get joined(): NodeHandle {
    if (this.#handle) return this.#handle;
    throw new TypeError('The new node has not joined yet.');
  }

  steps(): Step[] {
    return [this.registered(), this.hardware(), this.voting(), this.equipped()];
  }

  /** Copies labels and taints to the new Node. `wanted` gives those of the Node named `oldName`. */
  inherit(wanted: () => HandMade | undefined, oldName: string): Step {
    const { kubernetes } = this.session;
    const lacked = (node: kube.KubeNode): HandMade => lackedBy(node, wanted() ?? { labels: {}, taints: [] }, oldName);
    const carried = new Set<string>();
    return {
      name: 'labels and taints',
      limit: 'answer',
      repeatAfterMs: 0,
      check: async () => {
        const node = await this.joined.requireNode();
        const left = describeHandMade(lacked(node));
        for (const each of left) carried.add(each);
        if (left.length > 0) return missing(`the new Node lacks ${listed(left)}`);
        const labels = Object.entries(wanted()?.labels ?? {}).filter(
          ([key, value]) => node.metadata.labels[key] !== value,
        );
        const others = describeHandMade({ labels: Object.fromEntries(labels), taints: [] });
        const parts = [
          ...(carried.size > 0 ? [`carried over: ${listed([...carried], Infinity)}`] : []),
          ...(others.length > 0
            ? [`not carried over, as the new Node has or needs its own: ${listed(others, Infinity)}`]
            : []),
        ];
        return done(parts.join('; ') || 'the new Node has all that the old one had');
      },
      act: async () => {
        const node = await this.joined.requireNode();
        const { labels, taints } = lacked(node);
        const patch =
          taints.length > 0
            ? kubernetes.patchTaints(node, [...node.spec.taints, ...taints])
            : kubernetes.patchMetadata('node', node, { labels });
        await unlessChanged(node, patch);
      },
    };
  }

  private registered(): Step {
    const { session, creation } = this;
    const { kubernetes, hetzner } = session;
    const heartbeats = new Heartbeats(session);
    let isExpected = false;
    return {
      name: 'the new node joins',
      limit: 'boot',
      check: async () => {
        const [server, nodes] = await Promise.all([hetzner.server(creation.server?.id ?? 0), kubernetes.nodes()]);
        const { name } = server;
        if (!isExpected) session.guests?.expectNew({ name, ...addressesOf(server) });
        isExpected = true;
        if (server.status !== 'running') return waiting(`${name} is ${server.status}`);
        const node = joinMachines({ servers: [server], nodes }).find((machine) => machine.server === server)?.node;
        if (!node) return waiting(`${name} has no Node yet`);
        const lacksId =
          kube.serverIdOf(node) === undefined && nodes.some((other) => kube.serverIdOf(other) !== undefined);
        if (lacksId || node.spec.taints.some(({ key }) => key === UNINITIALIZED))
          return waiting(`the cloud controller has not set up ${name} yet`);
        if (!kube.isReady(node)) return waiting(`${name} is not Ready`);
        const [pressure] = kube.pressuresOf(node);
        if (pressure !== undefined) return waiting(`${name} has ${pressure}`);
        if (!(await heartbeats.isAlive(kube.nameOf(node)))) return waiting(`the kubelet of ${name} does not answer`);
        const version = node.status.nodeInfo.kubeletVersion ?? '';
        const skew = skewProblem(version, kube.roleOf(node), nodes);
        if (skew) throw new Failure(`${name} has joined with a k3s that does not fit the cluster: ${skew}.`);
        if (this.model !== undefined && kube.roleOf(node) !== creation.seat.role)
          throw new Failure(
            `${name} has joined as a ${kube.roleOf(node)}, and ${this.model} is a ${creation.seat.role}.`,
          );
        const fleet = await readFleetWithoutPlan({ ...session, ask: askOnce });
        const target = fleet.nodes.find((each) => each.server.id === server.id);
        if (!target) return waiting(`${name} is not both in the state and in the cluster`);
        this.#handle = new NodeHandle(session, fleet, target);
        return done(`${name} is Ready${version && `, with k3s ${version}`}`);
      },
      explain: () => this.whyNotJoined(),
      remedy: 'Log in there, and read "journalctl -u cloud-final -u k3s -u k3s-agent".',
    };
  }

  private async whyNotJoined(): Promise<string[]> {
    const { server } = this.creation;
    const host = server && hostOf(this.session, server);
    const { value: setup } = await attempt(() => host?.readSetup());
    if (setup?.role === 'server' && setup.config.server === undefined)
      return [`${this.creation.name} was told of no server to join, and has started a cluster of its own.`];
    return askForCauses(this.session.kubernetes, ({ nodes }) => ({
      nodes: nodes.filter((node) => kube.nameOf(node) === server?.name.toLowerCase()),
    }));
  }

  private hardware(): Step {
    return {
      name: 'guest of the new node',
      limit: 'boot',
      when: () => this.session.guests !== undefined,
      check: async () => requireHardware(this.joined, (await this.joined.measure()).facts),
    };
  }

  /** It enters as a learner, which has no vote. An older member is asked, so that a cluster of its own would not count. */
  private voting(): Step {
    const { session } = this;
    return {
      name: 'the new member votes',
      limit: 'boot',
      when: () => this.joined.guest?.setup.datastore === 'etcd',
      check: async () => {
        const { fleet, serverId, guest, nodeName } = this.joined;
        const elders = fleet.nodes.filter(
          (each) => each.server.id !== serverId && each.role === 'control-plane' && !hasLeftEtcd(each),
        );
        const [members, nodes, health] = await Promise.all([
          // A rerun may find that the only older member has left.
          readMembers(session, elders.length > 0 ? elders : [this.joined.seen]),
          session.kubernetes.nodes(),
          guest?.host.etcdHealth(),
        ]);
        const own = nodes.filter((node) => kube.nameOf(node) === nodeName && kube.isEtcdMember(node));
        if (own.length === 0) return waiting('its Node is not labelled as a member yet');
        if (!health?.healthy) return waiting(health?.reason ?? 'etcd is catching up');
        // The one that is on its way out may have lost its member or its Node already.
        const leaving = this.model === undefined ? [] : membersOfNode(members, this.model);
        const problems = membershipProblems(
          members.filter((member) => !leaving.includes(member)),
          nodes.filter((node) => kube.nameOf(node) !== this.model),
        );
        return waitingOn(problems, `etcd lists ${members.length} voting members`);
      },
    };
  }

  private equipped(): Step {
    const { kubernetes } = this.session;
    return {
      name: 'DaemonSets and volume drivers',
      limit: 'health',
      passes: 2,
      check: async () => {
        const { nodeName } = this.joined;
        const [view, { csiNodes }] = await Promise.all([kubernetes.view(), kubernetes.details()]);
        const driversOf = (name: string | undefined): string[] =>
          csiNodes?.find(({ metadata }) => metadata.name === name)?.spec.drivers.map((driver) => driver.name) ?? [];
        const lacking = driversOf(this.model).filter((driver) => !driversOf(nodeName).includes(driver));
        return waitingOn([
          ...lateDaemons(view, nodeName).map((pod) => `not ready: ${withCause(pod)}`),
          ...lacking.map((driver) => `volume driver ${driver} has not registered there`),
        ]);
      },
      explain: () => askForCauses(kubernetes, (view) => ({ pods: lateDaemons(view, this.joined.nodeName) })),
    };
  }
}

/** A DaemonSet that works on no other node is not held against this one. */
function lateDaemons({ pods }: Pick<ClusterView, 'pods'>, nodeName: string): kube.Pod[] {
  const ownerOf = (pod: kube.Pod): string => `${pod.metadata.namespace}/${String(kube.controllerOf(pod)?.name)}`;
  const daemons = pods.filter((pod) => belongsToNode(pod) && !kube.isFinished(pod));
  const working = new Set(daemons.filter(kube.isServing).map(ownerOf));
  return daemons.filter((pod) => pod.spec.nodeName === nodeName && !kube.isServing(pod) && working.has(ownerOf(pod)));
}
