import type { Details } from '../../model/kube/details.js';
import { nameOf, type Workload } from '../../model/kube/objects.js';
import { isSurged } from '../../model/kube/precautions.js';
import { type Surge, surgeOf } from '../../model/rules/surge.js';
import { listed } from '../../model/util/text.js';
import { askForCauses } from '../engine/explain.js';
import { surge, unsurge } from '../engine/precautions.js';
import type { Work } from '../engine/procedure.js';
import { done, missing, type Step, waitingOn } from '../engine/runner.js';

/** If a second pod cannot start, the first one's replacement could not either, so the node returns to service. */
export function addSecondPods({ session, node }: Work): Step {
  const { kubernetes, settings } = session;
  let details: Details | undefined;
  let found: Surge | undefined;
  return {
    name: 'second pods',
    limit: 'drain',
    repeatAfterMs: 0,
    when: () => settings.drain.surgePods && node.server.status === 'running',
    async check() {
      details ??= await kubernetes.details();
      found = surgeOf({ ...(await kubernetes.view()), details }, node.nodeName, settings.drain);
      const { due, starting, doubled, skipped } = found;
      if (due.length > 0) return missing(`with one replica: ${listed(due.map(nameOf))}`);
      const outcome = [
        ...(doubled.length > 0 ? [`ready elsewhere: ${listed(doubled.map(nameOf))}`] : []),
        ...(skipped.length > 0 ? [`left at one: ${listed(skipped)}`] : []),
      ];
      return waitingOn(
        starting.map(({ problem }) => problem),
        outcome.join('; ') || 'none is needed',
      );
    },
    async act() {
      for (const deployment of found?.due ?? []) await surge(session, deployment);
    },
    explain: () => askForCauses(kubernetes, () => ({ workloads: found?.starting.map(({ workload }) => workload) })),
    remedy: 'Its first pod was not evicted. Find out why a second does not start, or leave out --surge-pods.',
  };
}

/** It also takes back what an earlier run with `--surge-pods` has left. */
export function removeSecondPods({ session, node }: Work): Step {
  let surged: readonly Workload[] = [];
  return {
    name: 'back to one replica',
    limit: 'answer',
    when: () => session.settings.drain.surgePods || node.fleet.view.workloads.some(isSurged),
    async check() {
      surged = await session.kubernetes.surgedDeployments();
      return surged.length === 0
        ? done()
        : missing(`still with the added second replica: ${listed(surged.map(nameOf))}`);
    },
    async act() {
      for (const deployment of surged) await unsurge(session, deployment);
    },
  };
}
