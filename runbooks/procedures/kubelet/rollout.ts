import { z } from 'zod';
import type { Kubernetes } from '../../../clients/kubernetes/port.js';
import { symptomsIn } from '../../../model/kubelet/symptoms.js';
import { Failure } from '../../../model/util/errors.js';
import { parseJson } from '../../../model/util/json.js';
import type { Session } from '../../engine/session.js';

const NAME = 'k3s-rescale-kubelet';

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

export async function readRollout(kubernetes: Kubernetes): Promise<Rollout | undefined> {
  const text = (await kubernetes.readRecords(NAME)).rollout;
  const rollout = parseJson(text, rolloutSchema);
  if (rollout || text === undefined) return rollout;
  throw new Failure(
    `This version cannot read ConfigMap kube-system/${NAME}. Use the k3s-rescale that wrote it, or: kubectl -n kube-system delete configmap ${NAME}`,
  );
}

/** A run with the same settings continues the same rollout, so that symptoms caused by the first run still count. */
export async function recordRollout(
  { kubernetes, workstation, clock }: Session,
  digest: string,
  hasWork: boolean,
): Promise<void> {
  const earlier = await readRollout(kubernetes);
  if (earlier && (!hasWork || earlier.settings === digest)) return;
  const before = symptomsIn(await kubernetes.sightings()).map(({ id }) => id);
  const rollout: Rollout = {
    version: 1,
    since: new Date(clock.date()).toISOString(),
    by: workstation.operator,
    settings: digest,
    before,
  };
  await kubernetes.writeRecords(NAME, { rollout: JSON.stringify(rollout) });
}
