// What must be so whenever a run exits by itself.
import type { NodeScene, Scene } from '../record.js';
import {
  awakeSince,
  type Exited,
  isInHand,
  isTurnover,
  nodeIn,
  precautionsIn,
  type Story,
  type Violation,
  wordsOf,
} from './story.js';
import { matesOf } from './waves.js';

/** From a run's last look at a server to its exit, which may include a wait for the API to release the lock. */
export const LAST_LOOK_MS = 45_000;

/** Enough for a few requests, and for one more try if a reply is lost. */
const REPAIR_MS = 12_000;

const HETZNER_FAULTS = ['read-only-token', 'rate-limited', 'api-flaky'];

export function exits(story: Story): Violation[] {
  const crashes = story.runs.flatMap(({ id, end }) =>
    end?.exit === 'crashed'
      ? { rule: 'crash', message: `run ${id} threw something that is no Failure`, entry: end }
      : [],
  );
  const found = story.exited.flatMap((run) =>
    [
      ...run.end.scene.nodes.flatMap((node) => [
        leftOff(story, run, node),
        leftTwoOut(story, run, node),
        startedForDeploy(story, run, node),
      ]),
      leftHeld(story, run),
      leftPrecautions(story, run),
    ].flatMap((problem) => (problem ? { ...problem, entry: run.end } : [])),
  );
  return [...crashes, ...found];
}

type Problem = Omit<Violation, 'entry'> | undefined;

function leftOff(story: Story, run: Exited, node: NodeScene): Problem {
  const { start, end, id } = run;
  const { name, status, halting, downBy } = node;
  if ((status !== 'off' && !halting) || downBy !== id) return undefined;
  const words = wordsOf(run);
  // A prepared server is meant to be off for a deploy, and the operator is told to run `finish` after that.
  const isHandedOver = (start.command.name === 'prepare' && end.exit === 0) || words.includes(`finish ${name}`);
  if (isHandedOver && isInHand(node)) return undefined;
  // A server cannot be brought back once its etcd member has been removed or its deletion has been sent.
  const isPastReturn = story.runs.some(({ acts }) =>
    acts.some(({ act, node: subject }) => subject === name && (act === 'remove-member' || act === 'apply-deletion')),
  );
  if (isPastReturn && (words.includes(`${name} is not brought back`) || words.includes(`${name} is OFF`)))
    return undefined;
  // A server that was to be deleted is not started by a run that has lost its lock, nor if it had no Node before.
  const staysOff = words.includes('lock') || !nodeIn(start.scene, name).registered;
  if (isTurnover(start.command) && isInHand(node) && staysOff && words.includes(`${name} is OFF`)) return undefined;
  const lately = story.scenesBetween(awakeSince(run, end.at, LAST_LOOK_MS), end.at);
  const saysSo = /\boff\b/i.test(words);
  // A server must not be started during an apply, and cannot be started while Hetzner refuses requests. Without the
  // API, a run cannot rule out that a prepared server is still waiting for its deploy.
  const isPrepare = start.command.name === 'prepare';
  // Without a load balancer, the kubeconfig leads to the first control plane.
  const hasNoApi = (scene: Scene): boolean =>
    !scene.apiUp ||
    (scene.entrance !== name &&
      !nodeIn(scene, scene.entrance ?? scene.nodes[0]?.name).k3sRuns &&
      words.includes('connection refused'));
  const cannotStart = lately.some(
    (scene) =>
      scene.applying !== undefined ||
      (isPrepare && hasNoApi(scene)) ||
      scene.faults.some((fault) => HETZNER_FAULTS.includes(fault)),
  );
  // A guest may act on the button after our last look.
  const wasStillGoing = words.includes('may yet go off') && lately.some((scene) => nodeIn(scene, name).powered);
  // The run that holds the lock is responsible for a marked node.
  const isInherited = isInHand(node) && lately.some(({ lockHolder }) => (lockHolder ?? id) !== id);
  // A `prepare` that has lost the lock does not start the server again, but names the command that does.
  const tookLockTwice = run.acts.filter(({ act }) => act === 'lock').length > 1;
  const isLeftToOperator = isPrepare && tookLockTwice && words.includes(`To go back: k3s-rescale abort ${name}`);
  if ((saysSo && cannotStart) || wasStillGoing || isInherited || isLeftToOperator) return undefined;
  return {
    rule: 'left-off',
    message: `run ${id} turned ${name} off, and left it so${saysSo ? '' : ' without a word'}`,
  };
}

/** A cordon that slipped past the guard has to be taken back at once, or two nodes would stay out. */
function leftTwoOut(story: Story, run: Exited, { name }: NodeScene): Problem {
  const { id, acts, pauses, end } = run;
  const cordon = acts.findLast((act) => act.act === 'cordon' && act.node === name);
  if (!cordon || pauses.some(({ from }) => from >= cordon.at && from < cordon.at + REPAIR_MS)) return undefined;
  const isOurs = ({ cordonBy, marker }: NodeScene): boolean => typeof cordonBy === 'number' && marker !== undefined;
  const mates = matesOf(cordon.scene, nodeIn(cordon.scene, name), run, cordon);
  const other = cordon.scene.nodes.find((each) => each.name !== name && isOurs(each) && !mates.includes(each));
  const stays = (scene: Scene): boolean =>
    scene.apiUp && [name, other?.name].every((each) => isOurs(nodeIn(scene, each)));
  if (!other || !story.scenesBetween(cordon.at + 1, cordon.at + REPAIR_MS).every(stays)) return undefined;
  // The repair reads Hetzner too, and so may be late while that refuses requests.
  const wasHindered = cordon.scene.faults.some((fault) => HETZNER_FAULTS.includes(fault));
  if (wasHindered && !isOurs(nodeIn(end.scene, name))) return undefined;
  return {
    rule: 'left-two-out',
    message: `run ${id} left its cordon on ${name}, although ${other.name} had one before`,
  };
}

/** `prepare` has promised the team's deploy a server that is off. Only `finish` and `abort` take that back. */
function startedForDeploy(story: Story, run: Exited, node: NodeScene): Problem {
  const { name } = node;
  const poweron = run.acts.findLast((act) => act.act === 'poweron' && act.node === name);
  if (!poweron || ['finish', 'abort'].includes(run.start.command.name)) return undefined;
  if (story.wasDisturbed(poweron.at, run.end.at, 'start-server')) return undefined;
  const then = nodeIn(poweron.scene, name);
  const preparer = story.run(then.downBy);
  const wasHandedOver =
    preparer?.start.command.name === 'prepare' && preparer.end?.exit === 0 && preparer.end.at < poweron.at;
  const isStillAwaited =
    node.marker === 'prepare' && node.type === nodeIn(preparer?.start.scene ?? poweron.scene, name).type;
  if (!wasHandedOver || !isStillAwaited || !node.powered || node.halting) return undefined;
  // A run cannot read that the server was prepared until that server's API answers.
  if (run.acts.every(({ act }) => act !== 'lock') && run.end.message.includes(`powered on ${name}`)) return undefined;
  // A server that runs the API has to be started before its marker can be read. If it cannot be shut down again, the
  // run can only warn.
  const triedToUndo = run.steps.some(({ step, at }) => step === 'shut down' && at > poweron.at);
  if (triedToUndo && run.end.message.includes('A deploy now would cut its power')) return undefined;
  return {
    rule: 'started-for-deploy',
    message: `run ${run.id} started ${name}, which prepare had turned off, and left it on`,
  };
}

function leftHeld(story: Story, run: Exited): Problem {
  const { end, acts, id } = run;
  if (!acts.some(({ act }) => act === 'lock') || !end.scene.held) return undefined;
  const lately = story.scenesBetween(awakeSince(run, end.at, LAST_LOOK_MS), end.at);
  const lastUnmark = acts.findLast(({ act }) => act === 'unmark')?.at ?? -1;
  const isNeeded = lately.some(
    ({ at, nodes }) => (at > lastUnmark + 1000 || at === end.scene.at) && nodes.some(isInHand),
  );
  // Holds belong to whoever has the lock.
  const isAnothers = lately.some(({ lockHolder }) => (lockHolder ?? id) !== id);
  if (isNeeded || isAnothers || /kured|lock/.test(wordsOf(run))) return undefined;
  return {
    rule: 'hold-left',
    message: `run ${id} left kured and upgrades held with no node marked, and did not say so`,
  };
}

/** A run that releases the lock must have removed every precaution, including those of earlier runs. */
function leftPrecautions(story: Story, run: Exited): Problem {
  const unlock = run.acts.findLast(({ act }) => act === 'lock' || act === 'unlock');
  if (unlock?.act !== 'unlock' || /lock/.test(wordsOf(run))) return undefined;
  const lately = story.scenesBetween(awakeSince(run, unlock.decidedAt, LAST_LOOK_MS), unlock.at);
  const left = precautionsIn(unlock.scene).find((each) => lately.every((scene) => precautionsIn(scene).includes(each)));
  return left === undefined
    ? undefined
    : { rule: 'precaution-left', message: `run ${run.id} gave the lock back, and ${left}` };
}
