// `snapshot` and `restore`.
import { z } from 'zod';
import { type Backup, namePrefixProblem } from '../../model/stored/snapshot.js';
import type { Session } from '../engine/session.js';
import { NotDone } from '../engine/verdict.js';
import type { RestorePlan } from '../procedures/restore/plan.js';
import { type RestoreResult, restoreSnapshot } from '../procedures/restore/restore.js';
import { takeSnapshot } from '../procedures/snapshot.js';
import { listSnapshots as findSnapshots, type SnapshotList } from '../queries/snapshots.js';
import { type Consent, type ProjectOptions, type RiskOptions, text, texts } from './options.js';
import { scriptQuery, scriptRun } from './script.js';

export interface SnapshotOptions extends ProjectOptions {
  /** The start of the snapshot's name. Default: on-demand. */
  readonly name?: string;
}

export interface RestoreOptions extends RiskOptions {
  /** The name of a snapshot that is kept here or on a server, or a file on this machine. */
  readonly snapshot: string;
  /** Servers that are lost, and are to be left out. Default: none. */
  readonly without?: readonly string[];
}

const prefix = z.string().superRefine((name, context) => {
  const message = namePrefixProblem(name);
  if (message !== undefined) context.addIssue({ code: 'custom', message });
});
const RESTORE_OPTIONS = { snapshot: text, without: texts.optional() };

/** Saves the cluster's datastore, and keeps a verified copy in the project. */
export function snapshot(options: SnapshotOptions & Consent): Promise<Backup> {
  const summary = ({ name }: Backup): string => `${name} is verified by its checksum, and kept.`;
  const called = {
    name: 'snapshot',
    command: 'snapshot',
    takes: { name: prefix.optional() },
    ignoresUnknown: true,
    summary,
  };
  return scriptRun(called, options, (session) => takeSnapshot(session, options.name ?? 'on-demand'));
}

/** The snapshots that are kept here and on the servers. */
export function listSnapshots(options: ProjectOptions = {}): Promise<SnapshotList> {
  return scriptQuery({ name: 'listSnapshots', tokenOptional: true }, options, findSnapshots);
}

/** Makes every check of `restore`, and gives the commands that it would run. It throws if `restore` would refuse. */
export function planRestore(options: RestoreOptions): Promise<RestorePlan> {
  return scriptQuery({ name: 'planRestore', takes: RESTORE_OPTIONS }, options, (session) =>
    run(session, options, true),
  );
}

/** Puts every Kubernetes object back to a snapshot. It throws `NotDone` if a node is not healthy afterwards. */
export function restore(options: RestoreOptions & Consent): Promise<RestoreResult> {
  const called = { name: 'restore', command: 'restore', takes: RESTORE_OPTIONS, summary: describeRestore };
  return scriptRun(called, options, async (session) => {
    const result = await run(session, options, false);
    const { stillMarked, remarks, stillToDo = [] } = result;
    if (stillMarked.length === 0) return result;
    const left = `These nodes are not verified: ${stillMarked.join(', ')}. Do not restore again; check them with "k3s-rescale status".`;
    throw new NotDone([describeRestore(result), left, ...remarks, ...stillToDo].join('\n'), stillMarked);
  });
}

function run(session: Session, { snapshot, without = [] }: RestoreOptions, dryRun: boolean): Promise<RestoreResult> {
  // The script should have the warnings by the time that it is asked.
  const onPlan = ({ concerns }: RestorePlan): void => {
    for (const { severity, message } of concerns) if (severity !== 'refusal') session.emit({ type: 'notice', message });
  };
  return restoreSnapshot(session, { snapshot, without, dryRun, onPlan });
}

function describeRestore({ snapshot, servers }: RestoreResult): string {
  return `Restored ${snapshot.name} on ${servers.join(', ')}.`;
}
