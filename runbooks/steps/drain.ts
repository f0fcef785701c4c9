import { DrainTimeout } from '../../clients/kubernetes/kubectl-errors.js';
import { attachmentsToWaitFor } from '../../model/kube/attachments.js';
import { type DrainScope, evictablePods } from '../../model/kube/eviction.js';
import { nameOf } from '../../model/kube/objects.js';
import { drainBlockers } from '../../model/rules/drain.js';
import { type Emptiness, emptinessOf } from '../../model/rules/emptiness.js';
import { pendingSwitchovers } from '../../model/rules/switchovers.js';
import { SECOND } from '../../model/util/duration.js';
import { Failure } from '../../model/util/errors.js';
import { listed } from '../../model/util/text.js';
import type { Work } from '../engine/procedure.js';
import { done, missing, type Step, waitingOn } from '../engine/runner.js';

/** Pods that come back are evicted again, in case they land elsewhere, but not for ever. */
const MOST_ROUNDS = 3;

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

export function drain(work: Work): Step {
  const { session, guard, node } = work;
  const { settings, accepted, signal, emit } = session;
  let rounds = 0;
  return {
    name: 'drain',
    limit: 'drain',
    repeatAfterMs: 0,
    async check() {
      const { toEvict, brokenBudgets } = await progressOf(work);
      if (toEvict.length === 0) return done();
      if (rounds >= MOST_ROUNDS && brokenBudgets.length > 0) {
        throw new Failure(
          `${node.name} did not drain: ${brokenBudgets.join('; ')}.\n` +
            'Such pods tolerate the cordon, or name this node. Take that away, or leave them out with --pod-selector and let them go down.',
        );
      }
      return missing(`still on the node: ${listed(toEvict.map(nameOf))}`);
    },
    async act() {
      const { gracePeriod, podSelector } = settings.drain;
      const limitMs = settings.timeouts.drain;
      const over = new AbortController();
      void endWhenEmpty(work, over);
      try {
        await guard.evict(node, {
          timeoutMs: limitMs,
          gracePeriodSeconds: gracePeriod === undefined ? undefined : Math.ceil(gracePeriod / SECOND),
          podSelector,
          force: accepted.includes('delete-bare-pods'),
          signal: AbortSignal.any([signal, over.signal]),
          onHeld: (pod, reason) =>
            emit({
              type: 'step-waiting',
              node: node.nodeName,
              step: 'drain',
              problem: `${pod}: ${reason}`,
              answered: true,
              limitMs,
            }),
        });
        rounds++;
      } catch (error) {
        if (error === OVER) return;
        if (!(error instanceof DrainTimeout)) throw error;
        const { scope } = await progressOf(work);
        const blockers = drainBlockers(await session.kubernetes.view(), node.nodeName, scope);
        if (blockers.length > 0) throw new Failure(`${error.message} (timeouts.drain): ${blockers.join('; ')}.`);
      } finally {
        over.abort(OVER);
      }
    },
  };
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

/** It lists the whole cluster only if all that is left has arrived since the drain began. */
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
 * kubectl notices an empty node late, and its retries go by name, so they could evict a pod's replacement elsewhere.
 * A look that fails changes nothing: the step's check has the last word.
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
