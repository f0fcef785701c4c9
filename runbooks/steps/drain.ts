import { DrainTimeout, EvictionDenied } from '../../clients/kubernetes/kubectl-errors.js';
import { attachmentsToWaitFor } from '../../model/kube/attachments.js';
import { type DrainScope, evictablePods, isOfAdmission } from '../../model/kube/eviction.js';
import { nameOf } from '../../model/kube/objects.js';
import { awaitedByDrain, drainBlockers } from '../../model/rules/drain.js';
import { type Emptiness, emptinessOf } from '../../model/rules/emptiness.js';
import { pendingSwitchovers } from '../../model/rules/switchovers.js';
import { formatDuration, MINUTE, SECOND } from '../../model/util/duration.js';
import { Failure } from '../../model/util/errors.js';
import { listed } from '../../model/util/text.js';
import { askForCauses } from '../engine/explain.js';
import type { Work } from '../engine/procedure.js';
import { done, missing, type Step, waitingOn, withCauses } from '../engine/runner.js';
import { attempt } from '../fleet/reader.js';

/** Pods that come back are evicted again, in case they land elsewhere, but not for ever. */
const MOST_ROUNDS = 3;

/** Within a round, kubectl never asks again for a pod that a webhook has denied, however long the others take. */
const LONGEST_ROUND_MS = MINUTE;
const SHORTEST_ROUND_MS = SECOND;

/** The cordon itself moves a database's primary. A drain begun sooner would only be told to try again later. */
export function switchover({ session: { kubernetes }, node }: Work): Step {
  const { nodeName } = node;
  return {
    name: 'database switchover',
    limit: 'drain',
    when: () => node.server.status === 'running' && pendingSwitchovers(node.fleet.view, nodeName).length > 0,
    check: async () => waitingOn(pendingSwitchovers(await kubernetes.switchoverView(node.fleet.view), nodeName)),
  };
}

/** Rounds of kubectl, all within one limit. The node stays cordoned between them. */
export function drain(work: Work): Step {
  const { session, guard, node } = work;
  const { settings, accepted, signal, emit, clock } = session;
  const limitMs = settings.timeouts.drain;
  const denials = new Map<string, string>();
  let deadline: number | undefined;
  let hasEvicted = false;
  let fullRounds = 0;
  const timeLeft = (): number => (deadline ?? Infinity) - clock.now();
  const onHeld = (pod: string, reason: string): void => {
    if (isOfAdmission(reason)) denials.set(pod, reason);
    else denials.delete(pod);
    const problem = `${pod}: ${reason}`;
    emit({ type: 'step-waiting', node: node.nodeName, step: 'drain', problem, answered: true, limitMs });
  };
  return {
    name: 'drain',
    limit: 'drain',
    repeatAfterMs: 0,
    async check() {
      deadline ??= clock.now() + limitMs;
      const { toEvict, scope, brokenBudgets } = await progressOf(work);
      if (toEvict.length === 0) return done();
      if (fullRounds >= MOST_ROUNDS && brokenBudgets.length > 0) {
        throw new Failure(
          `${node.name} did not drain: ${brokenBudgets.join('; ')}.\n` +
            'Such pods tolerate the cordon, or name this node. Change that, or leave them out with --pod-selector and let them go down.',
        );
      }
      if (!hasEvicted || timeLeft() >= SHORTEST_ROUND_MS)
        return missing(`still on the node: ${listed(toEvict.map(nameOf))}`);
      const failure = await timeoutOf(work, scope, denials);
      if (failure) throw failure;
      return done();
    },
    async act() {
      const { gracePeriod, podSelector } = settings.drain;
      const over = new AbortController();
      void endWhenEmpty(work, over);
      try {
        await guard.evict(node, {
          timeoutMs: Math.max(SHORTEST_ROUND_MS, Math.min(timeLeft(), LONGEST_ROUND_MS)),
          gracePeriodSeconds: gracePeriod === undefined ? undefined : Math.ceil(gracePeriod / SECOND),
          podSelector,
          force: accepted.includes('delete-bare-pods'),
          signal: AbortSignal.any([signal, over.signal]),
          onHeld,
        });
        fullRounds++;
      } catch (error) {
        if (error !== OVER && !(error instanceof DrainTimeout || error instanceof EvictionDenied)) throw error;
      } finally {
        over.abort(OVER);
      }
      hasEvicted = true;
    },
  };
}

/** Undefined if the node became empty at the last moment. */
async function timeoutOf(
  { session, node }: Work,
  scope: DrainScope,
  denials: ReadonlyMap<string, string>,
): Promise<Failure | undefined> {
  const { kubernetes, settings } = session;
  const blockers = drainBlockers(await kubernetes.view(), node.nodeName, scope, denials);
  if (blockers.length === 0) return undefined;
  const causes = await attempt(() => askForCauses(kubernetes, (view) => awaitedByDrain(view, node.nodeName, scope)));
  const what = `${node.nodeName} did not drain in ${formatDuration(settings.timeouts.drain)} (timeouts.drain)`;
  return new Failure(withCauses(`${what}: ${blockers.join('; ').replace(/\.$/, '')}.`, causes.value ?? []));
}

export function volumesDetached(work: Work): Step {
  const { kubernetes } = work.session;
  const { node } = work;
  return {
    name: 'volumes detached',
    limit: 'detach',
    async check() {
      const isFree = (await kubernetes.attachments()).every(({ spec }) => spec.nodeName !== node.nodeName);
      if (isFree || node.server.status === 'off') return done();
      const { scope } = await progressOf(work);
      return waitingOn(attachmentsToWaitFor(await kubernetes.view(), node.nodeName, scope));
    },
  };
}

/**
 * The pods that still have to leave. The whole cluster is read only if all of them have arrived since the drain began.
 */
async function progressOf({ session: { kubernetes, settings }, guard, node, baseline }: Work): Promise<Emptiness> {
  const scope: DrainScope = { podSelector: settings.drain.podSelector, baseline };
  // Nothing can be evicted from a server that is off, and nothing runs there.
  if (node.server.status === 'off') return { toEvict: [], scope, brokenBudgets: [] };
  const present = await guard.podsToDrain(node);
  const toEvict = evictablePods(await kubernetes.podsOn(node.nodeName), node.nodeName, scope);
  if (toEvict.length === 0 || toEvict.some(({ metadata }) => present.has(metadata.uid)))
    return { toEvict, scope, brokenBudgets: [] };
  return emptinessOf(await kubernetes.view(), node.nodeName, scope, present);
}

const OVER = new Error('The drain is over.');

/**
 * kubectl is slow to notice an empty node, and it retries by pod name, so it could evict a pod's replacement elsewhere.
 * A failed read changes nothing: the step's check decides.
 */
async function endWhenEmpty(work: Work, over: AbortController): Promise<void> {
  const { clock, settings } = work.session;
  while (!over.signal.aborted) {
    const progress = await clock
      .sleep(settings.timeouts.poll, over.signal)
      .then(() => progressOf(work))
      .catch(() => undefined);
    if (progress?.toEvict.length === 0) over.abort(OVER);
  }
}
