import { z } from 'zod';
import { mergeIntoConfigMap, NAMESPACE, readConfigMap } from '../../../clients/kubernetes/config-map.js';
import type { Kubectl } from '../../../clients/kubernetes/kubectl.js';
import { Failure } from '../../../model/util/errors.js';
import { parseJson } from '../../../model/util/json.js';
import { itemsOf, podSchema } from '../../../model/kube/objects.js';
import { type Sightings, warningEventSchema } from '../../../model/kubelet/symptoms.js';

const NAME = 'k3s-rescale-kubelet';

const configMapSchema = z.object({ data: z.object({ rollout: z.string().optional() }).default({}) });
const rolloutSchema = z.object({
  version: z.literal(1),
  since: z.string(),
  by: z.string(),
  /** A digest of what every node was to have. */
  settings: z.string(),
  /** The ids of the symptoms that were there before its first restart. */
  before: z.array(z.string()),
});

/** The last rollout. It is kept in the cluster, so that `verify` works from any machine. */
export type Rollout = z.infer<typeof rolloutSchema>;

export async function readRollout(kubectl: Kubectl): Promise<Rollout | undefined> {
  const text = (await readConfigMap(kubectl, NAME, configMapSchema))?.data.rollout;
  const rollout = parseJson(text, rolloutSchema);
  if (rollout || text === undefined) return rollout;
  throw new Failure(
    `This version cannot read ConfigMap ${NAMESPACE}/${NAME}. Use the k3s-rescale that wrote it, or: kubectl -n ${NAMESPACE} delete configmap ${NAME}`,
  );
}

export async function writeRollout(kubectl: Kubectl, rollout: Rollout): Promise<void> {
  await mergeIntoConfigMap(kubectl, NAME, { rollout: JSON.stringify(rollout) });
}

export async function readSightings(kubectl: Kubectl): Promise<Sightings> {
  const [nodes, pods, events] = await Promise.all([
    kubectl.nodes(),
    kubectl.read('/api/v1/pods', itemsOf(podSchema)),
    kubectl.read('/api/v1/events?fieldSelector=type%3DWarning', itemsOf(warningEventSchema)),
  ]);
  return { nodes, pods, events };
}
