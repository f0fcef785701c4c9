import type { OperatorCommand } from '../../model/settings/control-settings.js';
import { Failure } from '../../model/util/errors.js';
import type { NodeHandle } from '../engine/node.js';
import type { Work } from '../engine/procedure.js';
import { once, type Step, waitingOn } from '../engine/runner.js';
import type { Session } from '../engine/session.js';
import type { ManagedNode } from '../fleet/fleet.js';
import { type CommandResult, type Facts, type Occasion, runOperatorCommand } from './operator-command.js';

/** The operator's health checks, asked until all pass. */
export function operatorChecks({ session, node }: Work): Step {
  return {
    name: 'your checks',
    limit: 'health',
    when: () => session.settings.checks.length > 0,
    async check() {
      const results = await runOperatorChecks(session, recorded(node));
      return waitingOn(summaries(results.filter(({ ok }) => !ok)), summaries(results).join('; '));
    },
  };
}

/** Not for a node that is already marked: it may itself be why a check fails. */
export function checksBeforeCordon(work: Work): Step {
  const when = (): boolean => work.session.settings.checks.length > 0 && !work.node.marker;
  return { ...operatorChecks(work), name: 'your checks, before the cordon', limit: 'answer', when };
}

/**
 * Both kinds of hook run only while the node is marked. So a kill cannot skip one, because the rerun finds the marker,
 * and the after-uncordon hooks always get to undo what a before-drain hook began.
 */
export function beforeDrainHooks(work: Work): Step {
  const hooks = work.session.settings.hooks.beforeDrain;
  return { ...hookStep(work, 'before-drain', hooks), when: () => hooks.length > 0 && !work.node.marker?.shutdownAsked };
}

export function afterUncordonHooks(work: Work): Step {
  const hooks = work.session.settings.hooks.afterUncordon;
  return {
    ...hookStep(work, 'after-uncordon', hooks),
    when: () => hooks.length > 0 && recorded(work.node).marker !== undefined,
  };
}

export function runOperatorChecks(session: Session, node: ManagedNode): Promise<CommandResult[]> {
  return Promise.all(
    session.settings.checks.map((check) => runOperatorCommand(session, 'check', check, factsOf(node))),
  );
}

function hookStep({ session, node }: Work, occasion: Occasion, hooks: readonly OperatorCommand[]): Step {
  const step = `${occasion} hooks`;
  return once(step, 'hook', async () => {
    const results: CommandResult[] = [];
    for (const hook of hooks) {
      const limitMs = hook.timeout ?? session.settings.timeouts.hook;
      session.emit({
        type: 'step-waiting',
        node: node.name,
        step,
        problem: `"${hook.name}" is running`,
        answered: true,
        limitMs,
      });
      const result = await runOperatorCommand(session, occasion, hook, factsOf(recorded(node)));
      if (!result.ok) throw new Failure(`${node.name}: the ${occasion} hook ${result.summary}`);
      results.push(result);
    }
    return summaries(results).join('; ');
  });
}

/** What a before-drain hook began must be undone, even if somebody has removed the marker from the Node. */
function recorded({ seen, entry }: NodeHandle): ManagedNode {
  return { ...seen, marker: seen.marker ?? entry?.marker };
}

function factsOf({ name, nodeName, role, marker }: ManagedNode): Facts {
  return {
    NODE: nodeName,
    SERVER: name,
    ROLE: role,
    SERVER_ID: marker && String(marker.serverId),
    FROM_TYPE: marker?.before.type,
    TO_TYPE: marker?.to.type,
  };
}

function summaries(results: readonly CommandResult[]): string[] {
  return results.map(({ summary }) => summary);
}
