// Steps that update a node's records to match its server. None of them disturbs a pod.
import { StalePlan } from '../../clients/terraform/failures.js';
import { pendingChanges } from '../../inspector/pending.js';
import { HISTORY, type LastResize } from '../../model/stored/history.js';
import { Failure } from '../../model/util/errors.js';
import { unlessChanged } from '../engine/journal.js';
import type { Work } from '../engine/procedure.js';
import { done, missing, NotYet, once, type Step } from '../engine/runner.js';
import { staleTypeLabels } from '../fleet/mismatches.js';
import { attempt } from '../fleet/reader.js';

/** The cloud controller sets the instance-type label only when a node first registers. */
export function typeLabel({ session, node }: Work): Step {
  const stale = (): string[] => (node.seen.node ? staleTypeLabels(node.seen.node, node.server) : []);
  return {
    name: 'instance-type label',
    limit: 'answer',
    when: () => stale().length > 0,
    check: () => node.requireNode().then(() => (stale().length > 0 ? missing('stale') : done())),
    async act() {
      const seen = node.seen.node;
      const labels = Object.fromEntries(stale().map((label) => [label, node.type]));
      if (seen) await unlessChanged(seen, session.kubernetes.patchMetadata('node', seen, { labels }));
    },
  };
}

interface StateStep extends Step {
  /** Reads the state in the health gate's last pause. Unless it agrees, the check reads it again. */
  readonly readAhead: () => Promise<void>;
}

/** After an apply that was cut short, or a resize made elsewhere, the state still has the old type. */
export function stateAgrees({ session: { project }, guard, node }: Work): StateStep {
  const typeInState = async (): Promise<string | undefined> =>
    (await (await project.terraform()).stateServers()).find(({ id }) => id === node.serverId)?.serverType;
  let early: string | undefined;
  return {
    name: 'state',
    limit: 'plan',
    async readAhead() {
      early = (await attempt(typeInState)).value;
    },
    async check() {
      const inState = early === node.type ? early : await typeInState();
      return inState === node.type
        ? done()
        : missing(`the state says ${inState ?? 'nothing'} and the server is ${node.type}`);
    },
    async act() {
      const saved = await (await project.terraform()).plan({ target: node.target.address, refreshOnly: true });
      if (pendingChanges(saved.plan).length > 0)
        throw new Failure('A refresh-only plan had changes, and was not applied.');
      await guard.applyPlan('refresh the state', node, saved).catch((error: unknown) => {
        throw error instanceof StalePlan ? new NotYet(error.message) : error;
      });
    },
  };
}

export function remember({ session: { kubernetes, clock }, node }: Work): Step {
  const record = (): Promise<void> => {
    const entry: LastResize = {
      version: 1,
      from: node.before.type,
      to: node.type,
      at: new Date(clock.date()).toISOString(),
    };
    return kubernetes.writeRecords(HISTORY, { [node.serverId]: JSON.stringify(entry) });
  };
  return { ...once('record', 'answer', record), when: () => node.before.type !== node.type };
}
