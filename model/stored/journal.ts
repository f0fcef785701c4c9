import { z } from 'zod';
import type { HetznerServer } from '../hetzner/objects.js';
import { type Baseline, baselineSchema } from '../kube/baseline.js';
import { isReady, type KubeNode } from '../kube/objects.js';
import { Failure } from '../util/errors.js';
import { parseJson } from '../util/json.js';
import { type Marker, markerOf, markerSchema } from './marker.js';

/** The ConfigMap in kube-system that holds what a rerun needs. Unlike a marker, it outlives any one Node. */
export const JOURNAL = 'k3s-rescale-journal';
export const SOAK_KEY = 'soak';

/** A copy of a node's marker, with what only the Node could tell. */
const entrySchema = z.object({
  version: z.literal(1),
  nodeName: z.string(),
  nodeUid: z.string(),
  role: z.enum(['control-plane', 'worker']),
  marker: markerSchema,
});

/** A baseline that the cluster has not yet been seen to meet, although no node is marked any more. */
const soakSchema = z.object({
  version: z.literal(1),
  /** The server name of the last node that was worked on. */
  node: z.string(),
  /** When the pause after that node ends. */
  until: z.string(),
  baseline: baselineSchema,
});

export type JournalEntry = z.infer<typeof entrySchema>;
export type Soak = z.infer<typeof soakSchema>;

export interface Journal {
  /** By server id. */
  readonly entries: ReadonlyMap<number, JournalEntry>;
  readonly soak: Soak | undefined;
}

export function soakOn(node: string, baseline: Baseline, until: number): Soak {
  return { version: 1, node, until: new Date(until).toISOString(), baseline };
}

export function entryKey(serverId: number): string {
  return `server-${serverId}`;
}

/** A key that cannot be read may stand for a node that is out, so it is an error. */
export function parseJournal(records: Readonly<Record<string, string>>): Journal {
  const read = <Value>(key: string, schema: z.ZodType<Value>): Value => {
    const value = parseJson(records[key], schema);
    if (value !== undefined) return value;
    throw new Failure(
      `Key ${key} of ConfigMap kube-system/${JOURNAL} is not one that this version can read, so a run may be half done.\n` +
        `Finish it with the k3s-rescale that began it. Or check the nodes by hand, then: kubectl -n kube-system delete configmap ${JOURNAL}`,
    );
  };
  const entries = Object.keys(records)
    .filter((key) => key !== SOAK_KEY)
    .map((key) => read(key, entrySchema));
  return {
    entries: new Map(entries.map((entry) => [entry.marker.serverId, entry])),
    soak: SOAK_KEY in records ? read(SOAK_KEY, soakSchema) : undefined,
  };
}

/**
 * The unfinished work on a server: its Node's marker, or else the journal's copy. The copy is obsolete if the marker
 * was removed from a node that is in service, as an older release does when it finishes the work.
 */
export function openMarker(
  server: HetznerServer | undefined,
  node: KubeNode | undefined,
  entry: JournalEntry | undefined,
): Marker | undefined {
  const own = node && markerOf(node);
  if (own || !entry) return own;
  // A Node that has registered again has no cordon of ours.
  if (node?.metadata.uid !== entry.nodeUid) return { ...entry.marker, cordonIsOurs: false };
  const cordonIsOurs = entry.marker.cordonIsOurs && node.spec.unschedulable;
  const isOut = cordonIsOurs || !isReady(node) || (server?.status ?? 'running') !== 'running';
  return isOut ? { ...entry.marker, cordonIsOurs } : undefined;
}
