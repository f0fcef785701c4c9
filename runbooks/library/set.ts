// `set`, without `--pr`.
import type { TypeChange } from '../../model/cluster/proposal.js';
import { describeConcern } from '../../model/consent/concern.js';
import { listed } from '../../model/util/text.js';
import type { Session } from '../engine/session.js';
import { findHclTask, proposeInClusterFile, proveHclTask } from '../queries/set.js';
import { callback, type Consent, type ProjectOptions, text, texts } from './options.js';
import { scriptQuery } from './script.js';

export interface SetTypeOptions extends ProjectOptions, Consent {
  /** A server's name, `POOL/KEY` or a pool. */
  readonly target: string;
  readonly to: string;
  /** Server attributes that may change together with the type, in your own HCL. Default: none. */
  readonly allowAttributes?: readonly string[];
}

export interface ExpandOptions extends ProjectOptions, Consent {
  readonly pool: string;
}

export interface SavedEdit {
  /** There are none if the configuration said that already. */
  readonly files: readonly string[];
  readonly changes: readonly TypeChange[];
}

/** Changes a server type in cluster.yaml, or in your own HCL once a plan has proved the edit. It resizes nothing. */
export function setType(options: SetTypeOptions): Promise<SavedEdit> {
  const takes = { target: text, to: text, allowAttributes: texts.optional(), confirm: callback };
  return scriptQuery({ name: 'setType', takes, tokenOptional: true }, { ...options, ssh: false }, (session) =>
    edit(session, options.target, options.to.toLowerCase(), options.allowAttributes),
  );
}

/** Turns a pool's count into the equal map of nodes, as `set --expand` does. */
export function expandPool(options: ExpandOptions): Promise<SavedEdit> {
  const called = { name: 'expandPool', takes: { pool: text, confirm: callback }, tokenOptional: true };
  return scriptQuery(called, { ...options, ssh: false }, (session) => edit(session, options.pool));
}

async function edit(
  session: Session,
  selector: string,
  to?: string,
  allowAttributes?: readonly string[],
): Promise<SavedEdit> {
  const { clusterFile } = session.project;
  if (clusterFile) {
    const proposal = proposeInClusterFile(clusterFile, selector, to);
    if (proposal.text === clusterFile.text) return { files: [], changes: [] };
    for (const concern of proposal.concerns) session.emit({ type: 'notice', message: describeConcern(concern) });
    await askToSave(session, [clusterFile.path]);
    await clusterFile.save(proposal.text);
    return { files: [clusterFile.path], changes: proposal.changes };
  }
  const task = await findHclTask(session, selector, to);
  if ((task.expansion ?? task.changes).length === 0) return { files: [], changes: [] };
  const { rewrites } = await proveHclTask(session, task, allowAttributes);
  const { places } = task.problem.sources;
  const files = rewrites.map(({ file }) => places.pathOf(file));
  await askToSave(session, files);
  places.save(rewrites, { keep: true });
  return { files, changes: task.changes };
}

async function askToSave(session: Session, files: readonly string[]): Promise<void> {
  await session.confirm(`Save ${listed(files)}?`);
  session.signal.throwIfAborted();
}
