import { shellLine } from '../../../clients/ssh/remote-host.js';
import { type Concern, describeConcern, isRefusal, refusal, withConsent } from '../../../model/consent/concern.js';
import { takenAt } from '../../../model/stored/snapshot.js';
import { Refused } from '../../engine/consent.js';
import type { Session } from '../../engine/session.js';
import { everyCommand } from './commands.js';
import {
  assignRoles,
  noControlPlane,
  noEtcd,
  restoreConcerns,
  withSavedToken,
  withSnapshotsToken,
} from './preflight.js';
import type { FoundServers } from './servers.js';
import { fetchSource } from './source.js';
import type { Restore } from './steps.js';

export interface RestoreOptions {
  /** A file on this machine, or the name of a copy here or of a snapshot on a server. */
  readonly snapshot: string;
  /** Servers to leave alone. */
  readonly without: readonly string[];
  readonly dryRun: boolean;
  /** Called before anything changes. */
  readonly onPlan: (plan: RestorePlan) => void;
}

export interface RestorePlan {
  readonly snapshot: { name: string; origin: string; bytes: number; sha256: string; takenAt: string | undefined };
  /** The one that gets the snapshot comes first. */
  readonly servers: readonly string[];
  readonly commands: readonly { server: string; line: string; input: string | undefined }[];
  readonly concerns: readonly Concern[];
}

const REWIND = refusal(
  'rewind',
  "Every change to a Kubernetes object since the snapshot is lost, and the API is down meanwhile. Volumes' contents and server types stay as they are",
  'Add --accept rewind to go ahead.',
  'rewind',
);

export async function planRestore(
  session: Session,
  { snapshot, without, dryRun }: RestoreOptions,
  { servers, workers, otherWorkers = [], lost = [], concerns }: FoundServers,
): Promise<{ restore: Restore; plan: RestorePlan }> {
  if (servers.length === 0) throw refused(concerns.length > 0 ? concerns : [noControlPlane(lost)]);
  const source = await session.ask(
    'check the snapshot',
    () => fetchSource(snapshot, session.project.snapshots, servers),
    'snapshot',
  );
  const withTokens = servers
    .map((server) => withSavedToken(server, source))
    .map((server) =>
      server.rebuiltAs !== undefined && servers.length === 1 ? withSnapshotsToken(server, source) : server,
    );
  const roles = assignRoles(withTokens);
  if (!roles) throw refused([...concerns, noEtcd(servers)]);
  const { first, peers, apiOnly } = roles;
  const { freeBytes } = await session.ask('room for the restore', () =>
    first.guest.filesystemUnder(first.setup.dataDir),
  );

  const { name, origin, bytes, sha256, path } = source;
  const seconds = Math.floor(session.clock.date() / 1000);
  const all = [
    ...concerns,
    ...restoreConcerns(roles, source, freeBytes),
    ...workers.flatMap(({ server, problem }) => (problem === undefined ? [] : outOfReach(server.name, problem))),
    ...otherWorkers.map((name) => outOfReach(name, 'it is not in the Terraform state')),
    ...without.map(leftOut),
    REWIND,
  ];
  return {
    restore: { ...roles, source, seconds, commandLimitMs: session.settings.timeouts.snapshot },
    plan: {
      snapshot: { name, origin, bytes, sha256, takenAt: takenAt(name)?.toISOString().replace('.000', '') },
      servers: [first, ...peers, ...apiOnly].map((server) => server.name),
      commands: everyCommand(roles, path, seconds, workers).map(({ server, argv, input }) => ({
        server,
        line: shellLine(argv),
        input: input?.description,
      })),
      concerns: withConsent(all, dryRun ? ['rewind'] : session.accepted),
    },
  };
}

export function refused(concerns: readonly Concern[]): Refused {
  const refusals = concerns.filter(isRefusal);
  return new Refused(['Refused, and nothing was changed.', ...refusals.map(describeConcern)].join('\n'), refusals);
}

function outOfReach(name: string, problem: string): Concern {
  const message = `k3s must be restarted on ${name} after the restore, and that may be left to you: ${problem}`;
  return { rule: 'worker-out-of-reach', severity: 'warning', message };
}

function leftOut(name: string): Concern {
  const message = `${name} is left out. If it is a control plane, k3s must not run there until its server/db/etcd has been moved away`;
  return { rule: 'left-out', severity: 'warning', message };
}
