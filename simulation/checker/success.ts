// What exit 0 says.
import type { NodeScene, Scene } from '../record.js';
import { type Exited, isInHand, nodeIn, type Story, type Violation, wordsOf } from './story.js';

interface Pledge {
  readonly rule: string;
  readonly isOf: (run: Exited, node: string) => boolean;
  /** How the node falls short of the pledge, if it does. */
  readonly breach: (node: NodeScene, run: Exited) => string | false;
}

const VOUCHING = ['apply', 'prepare', 'finish', 'abort', 'kubelet apply', 'restore', 'replace', 'retire', 'scale'];

const is = (run: Exited, ...names: string[]): boolean => names.includes(run.start.command.name);
const isSelected = ({ start }: Exited, node: string): boolean =>
  !start.command.nodes?.length || start.command.nodes.includes(node);
const isListed = ({ end }: Exited, node: string): boolean =>
  end.results?.some((result) => result.node === node) === true;
const wasBroughtBack = (run: Exited, node: string): boolean =>
  !is(run, 'prepare', 'replace', 'retire', 'scale') && isListed(run, node);

/**
 * Exit 0 vouches for each node in the result, and for any other node that the run's message does not name. It does not
 * vouch for a prepared node, or for an unlisted server that the run could not know as a node.
 */
const isVouchedFor = (run: Exited, node: string): boolean =>
  !(is(run, 'prepare') && isSelected(run, node)) &&
  (isListed(run, node) || !(run.end.message.includes(node) || isNoNode(run, node) || isNewcomer(run, node)));

/** Whether another run's apply had yet to put this server into the state when this run began. */
function isNewcomer({ start, acts }: Exited, name: string): boolean {
  return !nodeIn(start.scene, name).typeInState && acts.every(({ node }) => node !== name);
}

/** The only control plane takes the API with it, and the run must then say that it has not checked the Nodes. */
function isSeenInCluster(run: Exited, node: string): boolean {
  const { scene, message } = run.end;
  const isBlind = scene.nodes.every((each) => !each.isControlPlane || isSelected(run, each.name));
  return isVouchedFor(run, node) && !(is(run, 'prepare') && isBlind && message.includes('Not checked: the Nodes'));
}

/** A server with no Node and no record, which no cluster.yaml declares, cannot be told from a NAT router. */
function isNoNode({ start, end, acts }: Exited, name: string): boolean {
  const isUnknown = (node: NodeScene): boolean => !node.registered && !isInHand(node);
  const isDeclared = start.wishes.declaresNodes && name in start.wishes.types;
  // A run reads the cluster once it has the lock.
  const first = acts.find(({ act }) => act === 'lock') ?? start;
  return !isDeclared && [first, end].every(({ scene }) => isUnknown(nodeIn(scene, name)));
}

const PLEDGES: readonly Pledge[] = [
  { rule: 'running', isOf: isVouchedFor, breach: ({ status }) => status !== 'running' && `is ${status}` },
  {
    rule: 'ready',
    isOf: isSeenInCluster,
    breach: ({ ready, registered }) => !ready && (registered ? 'is not Ready' : 'has no Node'),
  },
  { rule: 'alive', isOf: isSeenInCluster, breach: ({ k3sRuns }) => !k3sRuns && 'has no k3s' },
  {
    rule: 'given-back',
    isOf: isVouchedFor,
    breach: (node, { id }) =>
      (node.marker !== undefined && 'is marked') || (node.cordonBy === id && isInHand(node) && 'has our cordon'),
  },
  {
    rule: 'sized',
    isOf: (run, node) => wasBroughtBack(run, node) && is(run, 'apply', 'finish'),
    breach: ({ sized, grown }) =>
      (!sized && 'has a Node with other figures') || (!grown && 'has not grown into its disk'),
  },
  {
    rule: 'type',
    isOf: (run, node) => is(run, 'apply') && isSelected(run, node) && isVouchedFor(run, node),
    breach({ name, type }, { start, end }) {
      const wanted = start.command.to?.split(',') ?? [start.wishes, end.wishes].map(({ types }) => types[name]);
      return !wanted.includes(type) && `is ${type}, and ${String(wanted[0])} was asked for`;
    },
  },
  {
    rule: 'state',
    isOf: (run, node) => wasBroughtBack(run, node) && is(run, 'apply', 'finish'),
    breach: ({ type, typeInState }) => type !== typeInState && `is ${type}, and the state says ${typeInState}`,
  },
  {
    rule: 'result',
    isOf: wasBroughtBack,
    breach({ name, type }, { end }) {
      const said = end.results?.findLast(({ node }) => node === name)?.type ?? type;
      return said !== type && `is ${type}, and the result says ${said}`;
    },
  },
  {
    rule: 'kubelet',
    isOf: (run, node) => is(run, 'kubelet apply') && isSelected(run, node) && isVouchedFor(run, node),
    breach: ({ reserved }, { start }) =>
      !reserved?.includes(start.wishes.reserved) && `reserves ${reserved ?? 'nothing'}`,
  },
  {
    rule: 'handed-over',
    isOf: (run, node) => is(run, 'prepare') && isSelected(run, node),
    breach: (node) => (node.status !== 'off' && `is ${node.status}`) || (!isInHand(node) && 'is not marked'),
  },
];

export function falseSuccesses(story: Story): Violation[] {
  return story.exited
    .filter((run) => run.end.exit === 0 && is(run, ...VOUCHING))
    .flatMap((run) => [...brokenPledges(story, run), ...worseElsewhere(story, run)]);
}

function brokenPledges(story: Story, run: Exited): Violation[] {
  const { end } = run;
  return PLEDGES.flatMap(({ rule, isOf, breach }) => {
    const scenes = story.scenesBetween(verdictSince(run), end.at);
    return end.scene.nodes.flatMap((node) => {
      const problem = isOf(run, node.name) && breach(node, run);
      if (!problem || !scenes.every((scene) => breach(nodeIn(scene, node.name), run))) return [];
      return { rule: `exit-0-${rule}`, message: `run ${run.id} exited 0, and ${node.name} ${problem}`, entry: end };
    });
  });
}

/** The commands that vouch for the workloads and the plan must leave them no worse than at the start of the run. */
function worseElsewhere(story: Story, run: Exited): Violation[] {
  const { start, end, id } = run;
  if (!is(run, 'apply', 'finish', 'kubelet apply', 'replace', 'retire', 'scale') || !end.results?.length) return [];
  const scenes = story.scenesBetween(verdictSince(run), end.at);
  const firstAct = run.acts.find(({ act }) => act === 'cordon');
  const early = story.scenesBetween(start.at, firstAct?.at ?? end.at);
  const hasWorsened = (isBad: (scene: Scene) => boolean): boolean => !early.some(isBad) && scenes.every(isBad);
  // A workload that was short of pods already, because a node was down, may still be short.
  const wasWhole = (name: string): boolean =>
    early.every(({ workloads }) => workloads.every((each) => each.name !== name || each.serving >= each.replicas));
  // A command that edits the configuration cannot tell this from an effect of its edit, so it has to name the change.
  const isNamed = wordsOf(run).includes('left for your usual deploy: update hcloud_firewall');
  const problems = [
    hasWorsened(({ workloads }) => workloads.some(({ name, degraded }) => degraded && wasWhole(name))) && [
      'workloads',
      'a workload is degraded',
    ],
    !isNamed &&
      hasWorsened(({ strayChange }) => strayChange) && ['plan', 'the plan has a change that it did not have before'],
  ];
  return problems.flatMap((problem) =>
    problem
      ? { rule: `exit-0-${String(problem[0])}`, message: `run ${id} exited 0, and ${String(problem[1])}`, entry: end }
      : [],
  );
}

/** What changes after the verdict has begun to read may or may not be seen. */
export function verdictSince({ steps, start, end }: Exited): number {
  const first = steps.findIndex(({ step }) => step === 'final plan' || step === 'verdict');
  // The verdict begins when the step before it ends, and no request arrives within a millisecond.
  return first < 0 ? end.at : (steps[first - 1] ?? start).at + 1;
}
