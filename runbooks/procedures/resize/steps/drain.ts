import { readClusterView } from '../../../../clients/kubernetes/cluster-view.js';
import { DrainTimeout } from '../../../../clients/kubernetes/kubectl.js';
import { SECOND } from '../../../../model/util/duration.js';
import { Failure } from '../../../../model/util/errors.js';
import { isNewerThan } from '../../../../model/kube/baseline.js';
import { drainBlockers } from '../../../../model/rules/drain.js';
import { evictablePods } from '../../../../model/kube/eviction.js';
import { nameOf, type Pod } from '../../../../model/kube/objects.js';
import { listed } from '../../../../model/util/text.js';
import { pause } from '../../../pause.js';
import { done, missing, type Step } from '../../../engine/runner.js';
import type { Turn } from '../turn.js';

export const drain: Step<Turn> = {
  name: 'drain',
  limit: 'drain',
  async check(turn) {
    const pods = await podsLeft(turn);
    return pods.length === 0 ? done() : missing(`still on the node: ${listed(pods.map(nameOf))}`);
  },
  async act(turn) {
    const { kubectl, nodeName, scope, session } = turn;
    const { settings, accepted, signal } = session;
    const { gracePeriod, podSelector } = settings.drain;
    const over = new AbortController();
    void endWhenEmpty(turn, over);
    try {
      await kubectl.drain(nodeName, {
        timeoutMs: settings.timeouts.drain,
        gracePeriodSeconds: gracePeriod === undefined ? undefined : Math.ceil(gracePeriod / SECOND),
        podSelector,
        force: accepted.includes('delete-bare-pods'),
        signal: AbortSignal.any([signal, over.signal]),
        onLine: (line) => reportHeldPod(session, nodeName, line),
      });
    } catch (error) {
      if (over.signal.aborted) return;
      if (!(error instanceof DrainTimeout)) throw error;
      const blockers = drainBlockers(await readClusterView(kubectl), nodeName, scope);
      if (blockers.length > 0) throw new Failure(`${error.message} (timeouts.drain): ${blockers.join('; ')}.`);
    } finally {
      over.abort();
    }
  },
};

async function podsLeft({ kubectl, nodeName, scope, run }: Turn): Promise<Pod[]> {
  const pods = evictablePods(await kubectl.podsOn(nodeName), nodeName, scope);
  // Only its workload shows that a replacement is pinned to this node, so that no drain can keep it off.
  const mayBePinned = pods.length > 0 && pods.every((pod) => isNewerThan(run.baseline, pod));
  return mayBePinned ? evictablePods(await readClusterView(kubectl), nodeName, scope) : pods;
}

/**
 * kubectl notices an empty node late, and its retries go by name, so they could evict a pod's replacement elsewhere.
 * A look that fails changes nothing: the step's check has the last word.
 */
async function endWhenEmpty(turn: Turn, over: AbortController): Promise<void> {
  while (!over.signal.aborted) {
    const left = await pause(turn.session.settings.timeouts.poll, over.signal)
      .then(() => podsLeft(turn))
      .catch(() => undefined);
    if (left?.length === 0) over.abort();
  }
}

function reportHeldPod({ emit, settings }: Turn['session'], node: string, line: string): void {
  const [, pod, namespace, reason] = /^error when evicting pods\/"(.+?)" -n "(.+?)" \(.*?\): (.*)/.exec(line) ?? [];
  if (reason === undefined) return;
  const problem = `${String(namespace)}/${String(pod)}: ${reason}`;
  emit({ type: 'step-waiting', node, step: drain.name, problem, answered: true, limitMs: settings.timeouts.drain });
}
