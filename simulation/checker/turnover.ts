// Which servers come and go.
import type { Command, NodeScene, Scene } from '../record.js';
import {
  type ActEntry,
  type Exited,
  isInHand,
  isTurnover,
  nodeIn,
  type RunStory,
  type Story,
  type Violation,
} from './story.js';
import { verdictSince } from './success.js';

export function wrongTurnover(story: Story): Violation[] {
  const acts = story.runs.flatMap((run) =>
    run.acts.flatMap((act): Violation[] => {
      const found = (rule: string, text: string | false): Violation[] =>
        text ? [{ rule, message: `run ${run.id} did "${act.act}" to ${String(act.node)}, ${text}`, entry: act }] : [];
      if (act.act === 'delete-server') return found('deleted-unasked', whyNotDeleted(story, run, act));
      return act.act === 'create-server' ? found('created-unasked', whyNotCreated(story, run, act)) : [];
    }),
  );
  return [...acts, ...story.exited.flatMap((run) => leftOpen(story, run))];
}

function whyNotDeleted(story: Story, run: RunStory, act: ActEntry): string | false {
  const { command } = run.start;
  const node = nodeIn(act.scene, act.node);
  const isSuccessor = creatorOf(story, node, act)?.start.command.name === 'replace';
  if (command.name === 'abort') return !isSuccessor && 'which no replace had created';
  if (!isTurnover(command) || !command.accept?.includes('delete-server')) return 'without consent';
  // A run also finishes what an earlier one was asked for, and the spare of a `count` is the command's own.
  const isAskedFor = story.runs.some((each) => each.start.at <= act.at && names(each, node, act.scene));
  const wasLeavingAlone = run.start.scene.nodes.every((each) => isInHand(each) === (each.id === node.id));
  const isSpare = isSuccessor && (command.name === 'replace' || wasLeavingAlone) && !run.start.wishes.declaresNodes;
  return !isAskedFor && !isSpare && 'which nobody had named';
}

function names({ start, acts }: RunStory, node: NodeScene, scene: Scene): boolean {
  const { name, nodes = [], count } = start.command;
  // `scale` lists what it will delete from a plan that it makes once it has the lock.
  const asked = (name === 'scale' && acts.find(({ act }) => act === 'lock')) || start;
  if (!asked.scene.nodes.some(({ id }) => id === node.id)) return false;
  if (name === 'scale' && count !== undefined && nodes.includes(node.pool) && poolIn(scene, node.pool).length > count)
    return true;
  if (name === 'scale') return !(node.name in start.wishes.types);
  return isTurnover(start.command) && (nodes.includes(node.name) || nodes.includes(node.pool));
}

function whyNotCreated(story: Story, run: RunStory, act: ActEntry): string | false {
  const { command, wishes } = run.start;
  const { node: name = '', scene } = act;
  const pool = name.split('-')[1] ?? '';
  if (command.name === 'scale') {
    // A server that the configuration has dropped is retired only after the additions.
    const isDropped = (node: NodeScene): boolean =>
      !(node.name in wishes.types) && run.start.scene.nodes.some(({ id }) => id === node.id);
    const staying = poolIn(scene, pool).filter((node) => !isDropped(node));
    const isWanted = name in wishes.types || staying.length < (command.count ?? 0);
    return !isWanted && 'although its pool was large enough';
  }
  if (command.name !== 'replace') return 'which that command never does';
  // Once people have removed its records, nothing says that a server was to replace another.
  if (story.wasDisturbed(0, act.at, 'remove-journal', 'remove-marker', 'delete-node')) return false;
  let extra = 0;
  for (const entry of story.entries.slice(0, story.entries.indexOf(act))) {
    if (entry.kind !== 'act' || entry.node?.split('-')[1] !== pool) continue;
    // A creation that a run sent as it woke up, long after losing its lock, is in no marker or journal.
    const isRecorded = entry.scene.nodes.some(isInHand);
    if (entry.act === 'create-server' && story.run(entry.by)?.start.command.name === 'replace' && isRecorded) extra++;
    if (entry.act === 'delete-server') extra = Math.max(0, extra - 1);
  }
  return extra > 0 && 'although the server of an earlier replace had yet to take over';
}

/** After exit 0, each server that was to be added or removed must have been, with nothing left over. */
function leftOpen(story: Story, run: Exited): Violation[] {
  const { start, end, id, acts } = run;
  const hasTurnover = acts.some(({ act }) => act === 'create-server' || act === 'delete-server');
  if (end.exit !== 0 || (!isTurnover(start.command) && !hasTurnover)) return [];
  const scenes = story.scenesBetween(verdictSince(run), end.at);
  const problem = problemsIn(end.scene, run).find((each) =>
    scenes.every((scene) => problemsIn(scene, run).includes(each)),
  );
  return problem ? [{ rule: 'exit-0-turnover', message: `run ${id} exited 0, and ${problem}`, entry: end }] : [];
}

function problemsIn(scene: Scene, run: Exited): string[] {
  const touched = run.acts
    .filter(({ act }) => ['create-server', 'import', 'delete-server'].includes(act))
    .map(({ node }) => node);
  const changedMembers = touched.some((name) => name?.includes('-cp-'));
  return [
    ...scene.remains
      .filter(({ name }) => touched.includes(name))
      .map(({ name, what }) => `the ${what} of ${name} is left`),
    ...scene.nodes
      .filter(({ name, typeInState }) => touched.includes(name) && !typeInState)
      .map(({ name }) => `${name} is not in the state`),
    ...(changedMembers ? membershipFlaws(scene) : []),
    ...unmet(run.start.command, run, scene),
  ];
}

function unmet({ name, nodes = [], count, to }: Command, { start }: Exited, scene: Scene): string[] {
  const isNamed = (node: NodeScene): boolean => nodes.includes(node.name) || nodes.includes(node.pool);
  const before = new Set(start.scene.nodes.map(({ id }) => id));
  if (name === 'scale') {
    const size = poolIn(scene, nodes[0]).filter(({ typeInState }) => typeInState).length;
    return count === undefined || size === count ? [] : [`pool ${String(nodes[0])} has ${size} servers`];
  }
  const left = scene.nodes.filter((node) => isNamed(node) && node.typeInState);
  if (name === 'retire') return left.filter(({ id }) => before.has(id)).map((node) => `${node.name} still exists`);
  return name === 'replace'
    ? left.filter(({ type }) => type !== to).map((node) => `${node.name} is a ${node.type}`)
    : [];
}

/** Each way in which etcd's voters are not exactly the control planes' Nodes. */
export function membershipFlaws({ members, nodes }: Scene): string[] {
  const registered = nodes.filter((node) => node.isControlPlane && node.registered);
  return [
    ...members
      .filter(({ id }) => registered.every((node) => node.id !== id))
      .map(({ name }) => `etcd member ${name} has no Node`),
    ...registered
      .filter(({ id }) => !members.some((member) => member.id === id && !member.isLearner))
      .map(({ name }) => `${name} has no vote in etcd`),
  ];
}

function creatorOf(story: Story, { name }: NodeScene, before: ActEntry): RunStory | undefined {
  const creation = story
    .entriesBetween(0, before.at)
    .findLast((entry) => entry.kind === 'act' && entry.act === 'create-server' && entry.node === name);
  return creation?.kind === 'act' ? story.run(creation.by) : undefined;
}

function poolIn({ nodes }: Scene, pool: string | undefined): NodeScene[] {
  return nodes.filter((node) => node.pool === pool);
}
