import { about } from '../../model/consent/concern.js';
import { isReady, nameOf, type StatsSummary } from '../../model/kube/objects.js';
import { memoryConcerns, nodesToMeasure } from '../../model/rules/memory.js';
import { forecastRun } from '../../model/scheduling/forecast.js';
import { mapInParallel } from '../../model/util/parallel.js';
import { attempt } from '../fleet/reader.js';
import { type Check, powerCycled } from './check.js';
import { turnOf } from './turns.js';

const KUBELETS_AT_ONCE = 12;

/**
 * Whether the nodes that receive evicted pods have the memory that those pods really use. It only warns, so it is not
 * repeated per node.
 */
export const memoryRoom: Check = {
  at: ['plan'],
  async run({ session: { kubernetes, settings }, fleet: { view }, outage }) {
    const turns = powerCycled(outage).map(turnOf);
    // No kubelet can say yet what a new node has free.
    if (turns.length === 0 || turns.some(({ arriving = [] }) => arriving.length > 0)) return [];
    const forecast = forecastRun(view, turns, settings.drain);
    const involved = nodesToMeasure(forecast);
    const names = view.nodes
      .filter(isReady)
      .map(nameOf)
      .filter((name) => involved.has(name));
    const summaries = new Map<string, StatsSummary>();
    await mapInParallel(names, KUBELETS_AT_ONCE, async (name) => {
      const { value } = await attempt(() => kubernetes.statsSummary(name));
      if (value) summaries.set(name, value);
    });
    const silent = names.filter((name) => summaries.get(name)?.node.memory?.workingSetBytes === undefined);
    return [
      ...memoryConcerns(view, turns, forecast, summaries),
      ...about(
        silent,
        'memory-unknown',
        'warning',
        'The kubelets of these nodes did not say how much memory is in use',
      ),
    ];
  },
};
