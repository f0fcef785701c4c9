// A storage system that does not exist, written as a file in model/addons/ would be.
import { z } from 'zod';
import { type Addon, watchFault } from '../../../model/addons/addon.js';
import { about } from '../../../model/consent/concern.js';
import { customResource } from '../../../model/kube/custom-resource.js';
import { metadataSchema as metadata, nameOf, type Pod } from '../../../model/kube/objects.js';
import { objectsOf } from '../../../model/kube/view.js';

const status = z.object({ leader: z.string(), copies: z.array(z.string()), fault: z.string().optional() });
export const POOLS = customResource('pebble.example/v1alpha3', 'pools', z.object({ metadata, status }));

const isAgent = (pod: Pod) => pod.metadata.labels.app === 'pebble';

export const pebble: Addon = {
  resources: [POOLS],
  drainConcerns(view, { nodeName }) {
    const last = objectsOf(view, POOLS).filter(({ status }) => status.copies.every((node) => node === nodeName));
    return about(last.map(nameOf), 'pebble-last-copy', 'refusal', `Pools whose last copy is on ${nodeName}`);
  },
  initialConcerns(view) {
    const degraded = objectsOf(view, POOLS).filter(({ status }) => status.fault);
    return about(degraded.map(nameOf), 'pebble-degraded', 'warning', 'Pools that are already degraded');
  },
  liftsBudget: (_budget, evicted) => evicted.every(isAgent),
  servesOnlyItsNode: isAgent,
  watch: (view) =>
    objectsOf(view, POOLS).map((pool) => watchFault('pebble', pool, `Pebble pool ${nameOf(pool)}`, pool.status.fault)),
  switchovers: {
    podSelector: 'app=pebble',
    pending: (view, nodeName) =>
      objectsOf(view, POOLS)
        .filter(({ status }) => status.leader === nodeName)
        .map((pool) => `pool ${nameOf(pool)} is still led from ${nodeName}`),
  },
};
