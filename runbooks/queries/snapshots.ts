import { NoK3s } from '../../clients/guest/k3s-unit.js';
import type { HetznerServer } from '../../model/hetzner/objects.js';
import { isSqliteCopy, newestFirst, type Snapshot, takenAt } from '../../model/stored/snapshot.js';
import { Failure } from '../../model/util/errors.js';
import { groupBy } from '../../model/util/group.js';
import { mapInParallel } from '../../model/util/parallel.js';
import type { Session } from '../engine/session.js';
import { findControlPlanes } from '../fleet/control-planes.js';
import { GUESTS_AT_ONCE, hostOf } from '../fleet/guests.js';
import { attempt } from '../fleet/reader.js';

interface Copy {
  /** Absent for the copy on this machine. */
  readonly server?: string;
  readonly path: string;
  readonly bytes: number;
}

export interface ListedSnapshot {
  /** As `restore` takes it. */
  readonly name: string;
  readonly kind: 'etcd' | 'sqlite';
  readonly takenAt: string | undefined;
  readonly copies: readonly Copy[];
}

export interface SnapshotList {
  /** Newest first. */
  readonly snapshots: readonly ListedSnapshot[];
  /** While this has an entry, there may be more snapshots. Without `server`, none of them could be asked. */
  readonly unreachable: readonly { readonly server?: string; readonly problem: string }[];
}

type Found = Snapshot & Pick<Copy, 'server'>;

/** `snapshot --list`. It takes no lock, and asks Kubernetes nothing, because it is needed most when the API is down. */
export async function listSnapshots(session: Session): Promise<SnapshotList> {
  const { value: servers = [], problem } = await attempt(() => serversToAsk(session));
  const answers = await mapInParallel(servers, GUESTS_AT_ONCE, async (server) => ({
    server: server.name,
    ...(await attempt(() => snapshotsOn(session, server))),
  }));
  const found: Found[] = [...session.project.snapshots.copies(), ...answers.flatMap(({ value = [] }) => value)];
  // The copy here is unzipped.
  const snapshots = [...groupBy(found, ({ name }) => name.replace(/\.zip$/, ''))]
    .sort(([a], [b]) => newestFirst(a, b))
    .map(([name, copies]): ListedSnapshot => ({
      name,
      kind: isSqliteCopy(name) ? 'sqlite' : 'etcd',
      takenAt: takenAt(name)?.toISOString().replace('.000', ''),
      copies: copies.map(({ server, path, bytes }) => ({ server, path, bytes })),
    }));
  const silent = answers.flatMap(({ server, problem }) => (problem === undefined ? [] : { server, problem }));
  return { snapshots, unreachable: problem === undefined ? silent : [{ problem }] };
}

/** Only cluster.yaml gives roles. In other layouts, a control plane may have a name that does not show it. */
async function serversToAsk(session: Session): Promise<HetznerServer[]> {
  const { project, hetzner, guests } = session;
  if (!guests) throw new Failure('SSH is not used.');
  const likely = await findControlPlanes(session);
  if (project.clusterFile) return likely;
  const { value: state = [] } = await attempt(async () => (await project.terraform()).stateServers());
  const isOther = ({ id, status }: HetznerServer): boolean =>
    status === 'running' && state.some((each) => each.id === id) && likely.every((each) => each.id !== id);
  return [...likely, ...(await hetzner.servers()).filter(isOther)];
}

async function snapshotsOn(session: Session, server: HetznerServer): Promise<Found[]> {
  const host = server.status === 'running' ? hostOf(session, server) : undefined;
  if (!host) throw new Failure(`${server.name} is ${server.status}.`);
  try {
    const setup = await host.readSetup();
    if (setup.role !== 'server') return [];
    return (await host.savedSnapshots(setup)).map((snapshot) => ({ ...snapshot, server: server.name }));
  } catch (error) {
    if (error instanceof NoK3s) return [];
    throw error;
  }
}
