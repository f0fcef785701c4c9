import { Failure, messageOf } from '../../../model/util/errors.js';
import { isReady, type KubeNode, nameOf } from '../../../model/kube/objects.js';
import { HEALTH_GATE, type HealthWatch } from '../../health-gate.js';
import { LockLost } from '../../exclusion/lock.js';
import { MarkedNode, uncordon, unmark } from '../../marking.js';
import { askUntilAnswered, done, runSteps, type Step, waiting } from '../../engine/runner.js';
import { type Session, stoppable, unstoppable } from '../../engine/session.js';
import { CHANGE, GET_READY, RECORD, SETTLE } from './procedure.js';
import { rollBack } from './roll-back.js';
import type { KubeletTurn } from './turn.js';
import { Crashed } from './watch-k3s.js';

const JOURNAL_LINES = 200;
const RERUN = 'Remove the cause, then run this again.';

/** One node, from preflight to unmark. Whatever fails, the error says what state the node is left in. */
export async function takeKubeletTurn(turn: KubeletTurn): Promise<void> {
  const { session, name } = turn;
  if (turn.assessment.work === 'record') return runSteps(RECORD, turn, stoppable(session, name));
  try {
    await runSteps(GET_READY, turn, stoppable(session, name)).catch((error: unknown) => afterFailure(turn, error));
    await runSteps(CHANGE, turn, unstoppable(session, name)).catch((error: unknown) => afterFailure(turn, error));
    await runSteps(SETTLE, turn, stoppable(session, name)).catch((error: unknown) => {
      if (error instanceof Crashed) return afterFailure(turn, error);
      const state = `${name} runs with the new settings, but stays marked, so no other node is touched.`;
      throw stopped(error, state, `Run this again to finish, or go back with: k3s-rescale abort ${name}`);
    });
  } finally {
    turn.closeRoutes();
  }
}

/** Puts a node whose k3s runs with its old settings back in service. */
export async function giveBack(session: Session, node: KubeNode): Promise<void> {
  const marked = new MarkedNode(session.kubectl, node);
  const options = unstoppable(session, nameOf(node));
  await askUntilAnswered('look at the node', 'boot', () => marked.readNode(), options);
  if (!marked.marker) return;
  const watch: HealthWatch = {
    session,
    name: nameOf(node),
    node,
    marker: marked.marker,
    kubectl: session.kubectl,
    baseline: marked.marker.baseline,
    nodeName: nameOf(node),
    requiredNodes: [],
  };
  await runSteps([nodeReady, uncordon], marked, options);
  await runSteps(HEALTH_GATE, watch, {
    ...options,
    timeouts: { ...options.timeouts, health: options.timeouts.answer },
  }).catch((error: unknown) => session.emit({ type: 'notice', message: messageOf(error) }));
  await runSteps([unmark], marked, options);
}

const nodeReady: Step<MarkedNode> = {
  name: 'node',
  limit: 'boot',
  async check(marked) {
    const [node] = await Promise.all([marked.readNode(), marked.kubectl.configz(nameOf(marked.node))]);
    return isReady(node) ? done('Ready') : waiting('the Node is not Ready');
  },
};

async function afterFailure(turn: KubeletTurn, error: unknown): Promise<never> {
  const { session, name, k3s, assessment } = turn;
  if (error instanceof LockLost) throw stopped(error, `${name} is left to the run that has the lock now.`);
  const hasBegun = turn.oldInvocation !== undefined;
  if (!hasBegun && assessment.work === 'resume') {
    throw stopped(
      error,
      `${name} is as an earlier run left it.`,
      `${RERUN} Or go back with: k3s-rescale abort ${name}`,
    );
  }
  const invocation = await k3s.service.invocation().catch(() => undefined);
  const neverLoaded = assessment.work !== 'resume' && invocation === turn.oldInvocation;
  const said = hasBegun && !neverLoaded ? await lastWords(turn) : '';
  try {
    if (hasBegun) await rollBack({ session, name, k3s, files: [assessment.file] }, { neverLoaded });
    await giveBack(session, turn.node);
  } catch (cause) {
    throw stopped(
      error,
      said,
      messageOf(cause),
      `${name} may still be cordoned and marked, and then no other node is touched.`,
    );
  }
  const state = hasBegun
    ? `${name} was rolled back: it has its old file again, and is Ready and in service.`
    : `${name} is in service, and its k3s was not touched.`;
  const trap =
    hasBegun && assessment.intent.module
      ? 'Until the list is mended, a bare Terraform apply would give it to every other node at once.'
      : '';
  throw stopped(error, said, `${state} The run stops here, and no later node was touched.`, trap, RERUN);
}

/** Why k3s ended, which is far above the end of its journal once systemd has started it again. */
async function lastWords({ k3s }: KubeletTurn): Promise<string> {
  const journal = await k3s.service.journalTail(JOURNAL_LINES).catch(() => '');
  const fatal = journal.split('\n').findLast((line) => /level=fatal|\bError: /.test(line));
  return fatal === undefined ? '' : `Its journal says: ${fatal}`;
}

function stopped(error: unknown, ...lines: string[]): Failure {
  return new Failure([messageOf(error), ...lines].filter(Boolean).join('\n'));
}
