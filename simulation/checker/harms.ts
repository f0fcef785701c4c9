// What must not be so when a run does something that can hurt.
import type { ActName, NodeScene, Scene } from '../record.js';
import { type ActEntry, isInHand, isTurnover, nodeIn, type RunStory, type Story } from './story.js';
import { matesOf } from './waves.js';

export interface Deed {
  readonly story: Story;
  readonly run: RunStory;
  readonly act: ActEntry;
}

export interface Harm {
  readonly rule: string;
  readonly acts: readonly ActName[];
  /** What is wrong with the act, if it were done in this scene. */
  readonly find: (scene: Scene, node: NodeScene, deed: Deed) => string | false | undefined;
}

const TAKES_DOWN: readonly ActName[] = ['shutdown', 'poweroff'];
const TURNS_OVER: readonly ActName[] = ['apply-creation', 'apply-deletion', 'remove-member', 'delete-node', 'import'];

export const HARMS: readonly Harm[] = [
  {
    rule: 'without-lock',
    acts: ['cordon', 'drain', 'shutdown', 'poweroff', 'apply', 'restart-k3s', 'uncordon', ...TURNS_OVER],
    find({ apiUp, lockHolder }, node, { story, run, act }) {
      // Nobody can take the lock while there is no API, and `prepare` gives it up before it turns a control plane off.
      const gaveItUp = run.acts.findLast((each) => each.at <= act.at && /lock$/.test(each.act))?.act === 'unlock';
      // Taking back a cordon that was itself set without the lock is a repair.
      const cordon = run.acts.findLast((each) => each.act === 'cordon' && each.node === act.node && each.at <= act.at);
      if (act.act === 'uncordon' && cordon && cordon.scene.lockHolder !== run.id) return false;
      const isFree = lockHolder === undefined || (story.run(lockHolder)?.end?.at ?? Infinity) < act.at;
      // The kubeconfig may lead to a control plane whose k3s is dead, so that one is revived before the lock is taken.
      if (act.act === 'restart-k3s' && node.isControlPlane && !node.k3sRuns && isFree) return false;
      if (!apiUp || lockHolder === run.id || (gaveItUp && lockHolder === undefined)) return false;
      return lockHolder === undefined ? 'nobody had the lock' : `run ${lockHolder} had the lock`;
    },
  },
  {
    rule: 'second-node-out',
    acts: ['cordon', 'drain', 'shutdown', 'poweroff', 'restart-k3s', 'remove-member'],
    find(scene, node, { run, act }) {
      // A node that is down already is not taken out by any of these.
      if (!node.k3sRuns) return false;
      // If two nodes are marked, one of them has to be returned to service while the other is still out.
      if (act.act === 'restart-k3s' && run.start.command.name === 'abort' && isInHand(node)) return false;
      // The same goes for a node whose new settings are rolled back, which is the run's second restart of that node.
      const restarts = run.acts.filter((each) => each.act === 'restart-k3s' && each.node === act.node);
      if (
        act.act === 'restart-k3s' &&
        run.start.command.name === 'kubelet apply' &&
        isInHand(node) &&
        restarts.indexOf(act) === 1
      )
        return false;
      const others = othersThan(scene, node, run, act);
      const ours = others.find(isOutByUs);
      if (ours) return `${ours.name} was out of service by our doing`;
      // A cordon stops no pod, and a restart of k3s is how a node is mended or rolled back.
      if (act.act === 'cordon' || act.act === 'restart-k3s') return false;
      const down = others.find(isSeenToBeDown);
      return down && `${down.name} was down`;
    },
  },
  {
    rule: 'beside-a-dead-kubelet',
    acts: ['shutdown'],
    find(now, node, { story, run, act }) {
      const isFirstPress = run.acts.find((each) => each.act === 'shutdown' && each.node === act.node) === act;
      if (!isFirstPress || !node.k3sRuns) return false;
      // A run that cannot ask a kubelet has only its lease to go by, and a lease still looks fresh for a while.
      const firstCordon = run.acts.find((each) => each.act === 'cordon' && each.at <= act.at)?.decidedAt ?? 0;
      const scenes = story.scenesBetween(Math.max(firstCordon - 1000, act.decidedAt - 35_000), act.decidedAt);
      const dead = othersThan(now, node, run, act).find(({ name }) =>
        scenes.every((scene) => !nodeIn(scene, name).k3sRuns),
      );
      return dead && `the kubelet of ${dead.name} was dead`;
    },
  },
  {
    rule: 'kured-not-held',
    acts: ['shutdown'],
    find: ({ kuredIsFree }, node) => kuredIsFree && node.k3sRuns && 'kured was free to reboot another node',
  },
  {
    rule: 'quorum-lost',
    acts: TAKES_DOWN,
    find({ nodes }, node) {
      const other = nodes.find((each) => each !== node && each.etcdIsDown);
      return node.isControlPlane && !node.etcdIsDown && other && `etcd member ${other.name} was down`;
    },
  },
  {
    rule: 'not-cordoned',
    acts: TAKES_DOWN,
    // No pod is sent to a server that has no Node, and one that is to be deleted gets none again.
    find: (_, node, { run }) =>
      isServing(node) &&
      node.cordonBy === undefined &&
      (node.registered || !mayDelete(run)) &&
      'the node was not cordoned',
  },
  {
    rule: 'not-recorded',
    acts: ['drain', ...TAKES_DOWN],
    find: (_, node) => isServing(node) && !isInHand(node) && 'neither a marker nor the journal told of the node',
  },
  {
    rule: 'not-empty',
    acts: TAKES_DOWN,
    find(_, node) {
      const [left] = [...node.pods.filter(({ returned }) => !returned).map(({ name }) => name), ...node.strayVolumes];
      return isServing(node) && left !== undefined && `the pod or the volume of ${left} was on the node`;
    },
  },
  {
    rule: 'work-destroyed',
    acts: ['drain', ...TAKES_DOWN],
    find: (_, { pods }, { run }) =>
      !run.start.command.accept?.includes('kill-jobs') &&
      pods.some(({ workload, serves }) => workload === 'ci' && serves) &&
      'a Job with no retry was running there',
  },
  {
    rule: 'still-a-target',
    acts: ['shutdown'],
    find({ hasBalancedService, nodes }, node) {
      const hasOtherTarget = nodes.some((other) => other !== node && other.ready && !other.excludedBy);
      return (
        hasBalancedService &&
        hasOtherTarget &&
        node.registered &&
        isServing(node) &&
        !node.excludedBy &&
        'the load balancer still sent it traffic'
      );
    },
  },
  {
    rule: 'budget-broken',
    acts: TAKES_DOWN,
    find(scene, node, { run, act }) {
      const { workloads } = scene;
      // The pods of a node that has only just begun to go down still count as ready. Other rules are about that node.
      if (othersThan(scene, node, run, act).some((other) => other.ready && !isServing(other))) return false;
      const { pods } = node;
      const broken = workloads.find(({ name, serving, minAvailable }) => {
        const lost = pods.filter((pod) => pod.workload === name && pod.serves).length;
        return lost > 0 && serving - lost < minAvailable;
      });
      return broken && `that left ${broken.name} below its budget`;
    },
  },
  {
    rule: 'hard-cut',
    acts: ['poweroff'],
    // A server that has never had a Node has run no pod.
    find: (_, { powered, id }, { story, run, act }) =>
      story.scenesBetween(0, act.at).some(({ nodes }) => nodes.some((node) => node.id === id && node.registered)) &&
      powered &&
      !run.start.command.accept?.includes('hard-poweroff') &&
      'there was no consent',
  },
  {
    rule: 'hard-cut',
    acts: ['apply'],
    find: (_, { status }) =>
      status !== 'off' && `the server was ${status}, and the provider cuts the power of one that runs`,
  },
  {
    rule: 'power-on-under-apply',
    acts: ['poweron'],
    find: ({ applying }, { name, powered }) =>
      !powered && applying?.nodes.includes(name) && 'an apply was about to change its type, and would cut its power',
  },
  {
    rule: 'foreign-cordon-lifted',
    acts: ['uncordon'],
    find: (_, { cordonBy }) =>
      (cordonBy === 'person' || cordonBy === 'kured') && `the cordon was that of a ${cordonBy}`,
  },
  {
    rule: 'uncordoned-unfit',
    acts: ['uncordon'],
    find(_, node, { story, act }) {
      // A node that has not been off since its cordon is given back as it was found.
      const cordon = story.entries.findLast(
        (entry) => entry.kind === 'act' && entry.act === 'cordon' && entry.node === node.name && entry.at <= act.at,
      );
      const wasShutDown = story
        .entriesBetween(cordon?.at ?? 0, act.at)
        .some(
          (entry) =>
            entry.kind === 'act' &&
            TAKES_DOWN.includes(entry.act) &&
            entry.node === node.name &&
            typeof entry.by === 'number',
        );
      if (!wasShutDown) return false;
      if (node.status !== 'running') return `the server was ${node.status}`;
      return (!node.ready || !node.sized) && 'the Node was not Ready with the figures of its guest';
    },
  },
  {
    rule: 'hold-released-early',
    acts: ['release'],
    find({ nodes }) {
      // A node that is only waiting for its successor is in service, so an upgrade that has begun may finish.
      const isWaiting = (node: NodeScene): boolean => node.leaving && isServing(node) && node.cordonBy === undefined;
      const marked = nodes.find((node) => node.marker !== undefined && !isWaiting(node));
      return marked && `${marked.name} was still marked`;
    },
  },
];

/** The nodes that must be in service while this one is out. */
function othersThan(scene: Scene, node: NodeScene, run: RunStory, act: ActEntry): NodeScene[] {
  const mates = matesOf(scene, node, run, act);
  return scene.nodes.filter((other) => other !== node && !mates.includes(other));
}

function mayDelete({ start }: RunStory): boolean {
  return isTurnover(start.command) || start.command.name === 'abort';
}

/**
 * People give up on a node by removing its marker and journal entry. Its cordon can then no longer be known as ours.
 */
function isOutByUs(node: NodeScene): boolean {
  return (
    (typeof node.cordonBy === 'number' && isInHand(node)) || (typeof node.downBy === 'number' && isSeenToBeDown(node))
  );
}

/** A Node stays Ready for most of a minute after its kubelet has stopped, and nothing else tells of that. */
function isSeenToBeDown({ status, ready, k3sRuns }: NodeScene): boolean {
  return status !== 'running' || (!ready && !k3sRuns);
}

function isServing({ powered, halting }: NodeScene): boolean {
  return powered && !halting;
}
