import { type Concern, refusal } from '../../model/consent/concern.js';
import type { OperatorCommand } from '../../model/settings/control-settings.js';
import { Failure } from '../../model/util/errors.js';
import { type KubeNode, nameOf, roleOf } from '../../model/kube/objects.js';
import type { Marker } from '../../model/stored/marker.js';
import { done, type Look, type Step, waitingOn } from '../engine/runner.js';
import type { Session } from '../engine/session.js';
import { type CommandResult, type Facts, type Phase, runOperatorCommand } from './operator-command.js';
import { windowConcerns } from './window.js';

/** The node whose turn it is, in whichever runbook. */
export interface NodeInHand {
  readonly session: Session;
  /** Its server's name. */
  readonly name: string;
  readonly node: KubeNode;
  readonly marker: Marker | undefined;
}

/** The operator's health checks, asked until all pass. */
export const operatorChecks: Step<NodeInHand> = {
  name: 'your checks',
  limit: 'health',
  when: ({ session }) => session.settings.checks.length > 0,
  async check(turn) {
    const results = await runChecks(turn.session, factsOf(turn));
    return waitingOn(summaries(results.filter(({ ok }) => !ok)), summaries(results).join('; '));
  },
};

/** Not for a node that is already marked: it may itself be why a check fails. */
export const checksBeforeCordon: Step<NodeInHand> = {
  ...operatorChecks,
  name: 'your checks, before the cordon',
  limit: 'answer',
  when: ({ session, marker }) => session.settings.checks.length > 0 && !marker,
};

/**
 * Both kinds of hook run only while the node is marked. So no kill can skip one, since the rerun finds the marker,
 * and whatever a hook before the drain has begun, those after the uncordon get to undo.
 */
export const beforeDrainHooks: Step<NodeInHand> = {
  name: 'before-drain hooks',
  limit: 'hook',
  when: ({ session, marker }) => session.settings.hooks.beforeDrain.length > 0 && !marker?.shutdownAsked,
  check: (turn) => runHooks(turn, 'before-drain', turn.session.settings.hooks.beforeDrain),
};

export const afterUncordonHooks: Step<NodeInHand> = {
  name: 'after-uncordon hooks',
  limit: 'hook',
  // `kubelet apply` drains nothing, so it has no hooks, and neither has the abort of one.
  when: ({ session, marker }) =>
    session.settings.hooks.afterUncordon.length > 0 && marker !== undefined && marker.command !== 'kubelet apply',
  check: (turn) => runHooks(turn, 'after-uncordon', turn.session.settings.hooks.afterUncordon),
};

/** The window and the checks, for the preflight of a run that would take these nodes out. */
export async function controlConcerns(
  session: Session,
  nodes: readonly Omit<NodeInHand, 'session'>[],
): Promise<Concern[]> {
  const [first] = nodes;
  if (!first) return [];
  const results = await runChecks(session, factsOf(first));
  const failed = summaries(results.filter(({ ok }) => !ok)).map((summary) =>
    refusal('check-failed', `Your check ${summary}`, 'Mend what it checks, then run this again.'),
  );
  return [...windowConcerns(session.settings, nodes.length), ...failed];
}

function runChecks(session: Session, facts: Facts): Promise<CommandResult[]> {
  return Promise.all(session.settings.checks.map((check) => runOperatorCommand(session, 'check', check, facts)));
}

async function runHooks(turn: NodeInHand, phase: Phase, hooks: readonly OperatorCommand[]): Promise<Look> {
  const { session, name: node } = turn;
  const results: CommandResult[] = [];
  for (const hook of hooks) {
    const limitMs = hook.timeout ?? session.settings.timeouts.hook;
    const problem = `"${hook.name}" is running`;
    session.emit({ type: 'step-waiting', node, step: `${phase} hooks`, problem, answered: true, limitMs });
    const result = await runOperatorCommand(session, phase, hook, factsOf(turn));
    if (!result.ok) throw new Failure(`${node}: the ${phase} hook ${result.summary}`);
    results.push(result);
  }
  return done(summaries(results).join('; '));
}

function factsOf({ name, node, marker }: Omit<NodeInHand, 'session'>): Facts {
  return {
    NODE: nameOf(node),
    SERVER: name,
    ROLE: roleOf(node),
    SERVER_ID: marker && String(marker.serverId),
    FROM_TYPE: marker?.before.type,
    TO_TYPE: marker?.to.type,
  };
}

function summaries(results: readonly CommandResult[]): string[] {
  return results.map(({ summary }) => summary);
}
