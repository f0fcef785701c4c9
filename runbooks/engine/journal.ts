// Writes what a rerun needs. A marker goes onto the Node, where older releases see it, and into the journal.
import { isDeepStrictEqual } from 'node:util';
import type { Clients } from '../../clients/clients.js';
import { Conflict, NotFound } from '../../clients/kubernetes/kubectl-errors.js';
import type { Values } from '../../clients/kubernetes/port.js';
import { type KubeNode, type KubeObject, nameOf, roleOf } from '../../model/kube/objects.js';
import { entryKey, JOURNAL, type JournalEntry, type Soak, SOAK_KEY } from '../../model/stored/journal.js';
import { isMarked, type Marker, MARKER_ANNOTATION, markerOf } from '../../model/stored/marker.js';
import { joinMachines, markerIn } from '../fleet/machines.js';
import { readJournal } from '../fleet/read.js';
import type { NodeHandle } from './node.js';
import { NotYet } from './runner.js';

export function markerAnnotation(marker: Marker | undefined): Values {
  return { [MARKER_ANNOTATION]: marker ? JSON.stringify(marker) : null };
}

/** A patch holds only if its object is still as it was last read. If it is not, the step looks again. */
export async function unlessChanged(seen: KubeObject, patch: Promise<void>, kind = 'Node'): Promise<void> {
  try {
    await patch;
  } catch (error) {
    if (!(error instanceof Conflict || error instanceof NotFound)) throw error;
    throw new NotYet(`${kind} ${nameOf(seen)} changed while it was being written`);
  }
}

/** Whether the Node and the journal both have this marker, as last read. */
export function isRecorded({ seen: { node }, entry }: NodeHandle, marker: Marker): boolean {
  return node !== undefined && isSame(markerOf(node), marker) && isSame(entry, entryOf(node, marker));
}

/** The Node comes first: its marker is the one that counts, and the patch fails if somebody else has been at work. */
export async function writeMarker(clients: Clients, node: KubeNode, marker: Marker): Promise<void> {
  await unlessChanged(node, clients.kubernetes.patchMetadata('node', node, { annotations: markerAnnotation(marker) }));
  await copyToJournal(clients, node, marker);
}

export function copyToJournal({ kubernetes }: Clients, node: KubeNode, marker: Marker): Promise<void> {
  return kubernetes.writeRecords(JOURNAL, { [entryKey(marker.serverId)]: JSON.stringify(entryOf(node, marker)) });
}

/** For a server that has no Node to carry the marker. */
export function markWithoutNode(
  { kubernetes }: Clients,
  { nodeName, seen, entry: earlier }: NodeHandle,
  marker: Marker,
): Promise<void> {
  const entry: JournalEntry = { version: 1, nodeName, nodeUid: earlier?.nodeUid ?? '', role: seen.role, marker };
  return kubernetes.writeRecords(JOURNAL, { [entryKey(marker.serverId)]: JSON.stringify(entry) });
}

/** The journal comes first, so that a kill in between leaves the marker. A soak that follows begins in the same write. */
export async function removeMarker({ kubernetes }: Clients, handle: NodeHandle, soak?: Soak): Promise<void> {
  const { node } = handle.seen;
  await kubernetes.writeRecords(JOURNAL, { [entryKey(handle.serverId)]: null, ...(soak && soakRecord(soak)) });
  if (!node || !isMarked(node)) return;
  await unlessChanged(node, kubernetes.patchMetadata('node', node, { annotations: markerAnnotation(undefined) }));
}

export function writeSoak({ kubernetes }: Clients, soak: Soak | undefined): Promise<void> {
  return kubernetes.writeRecords(JOURNAL, soakRecord(soak));
}

/**
 * Copies in the markers that the journal lacks, such as an older release's, and drops the entries that are void.
 * `permit` is called before the write. Returns whether any node is marked.
 */
export async function reconcileJournal(clients: Clients, permit: () => Promise<void>): Promise<boolean> {
  const { kubernetes, hetzner } = clients;
  const [nodes, journal] = await Promise.all([kubernetes.nodes(), readJournal(clients)]);
  const copies = nodes.flatMap((node) => {
    const marker = markerOf(node);
    return marker ? entryOf(node, marker) : [];
  });
  const changes: Record<string, string | null> = {};
  for (const copy of copies) {
    const { serverId } = copy.marker;
    if (!isSame(journal.entries.get(serverId), copy)) changes[entryKey(serverId)] = JSON.stringify(copy);
  }
  const alone = [...journal.entries.keys()].filter((id) => copies.every(({ marker }) => marker.serverId !== id));
  const machines = alone.length > 0 ? joinMachines({ servers: await hetzner.servers(), nodes, journal }) : [];
  const open = new Set(machines.map((machine) => markerIn(machine)?.serverId));
  for (const id of alone) if (!open.has(id)) changes[entryKey(id)] = null;
  if (Object.keys(changes).length > 0) {
    await permit();
    await kubernetes.writeRecords(JOURNAL, changes);
  }
  return copies.length > 0 || alone.some((id) => open.has(id));
}

function entryOf(node: KubeNode, marker: Marker): JournalEntry {
  return { version: 1, nodeName: nameOf(node), nodeUid: node.metadata.uid, role: roleOf(node), marker };
}

function soakRecord(soak: Soak | undefined): Values {
  return { [SOAK_KEY]: soak ? JSON.stringify(soak) : null };
}

/** Whether `stored` is what writing `wanted` and reading it back would give. */
function isSame(stored: object | undefined, wanted: object): boolean {
  return isDeepStrictEqual(stored, JSON.parse(JSON.stringify(wanted)));
}
