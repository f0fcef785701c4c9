// Evidence of an unfinished resize, for when its marker cannot be read because the Kubernetes API is down.
import type { HetznerAction, HetznerServer } from '../hetzner/objects.js';
import { HOUR } from '../util/duration.js';
import type { Entry, ParsedLog } from './log.js';

export interface UnfinishedResize {
  readonly node: string;
  readonly serverId: number;
  /** Hetzner's actions show that a resize began, but not whether it ended. */
  readonly source: 'run-log' | 'hetzner';
  readonly since: string;
  readonly from?: string;
  readonly to?: string;
  /** The latest run that worked on the node, and the last step that it began there. */
  readonly run?: { readonly id: string; readonly command: string; readonly by: string; readonly step: string };
  /** The name of the snapshot that was taken before the cordon. */
  readonly snapshot?: string;
}

/** If a running server's type was changed longer ago than this, the resize is not why its API is down. */
const RECENT_MS = 24 * HOUR;

/** The nodes that a resize has cordoned and no later run has unmarked. `logs` are oldest first. */
export function unfinishedInLogs(logs: readonly ParsedLog[]): UnfinishedResize[] {
  const open = new Map<string, UnfinishedResize>();
  for (const { header, entries } of logs) {
    let planned: Entry<'planned'>['plan']['nodes'] = [];
    let snapshot: string | undefined;
    for (const entry of entries) {
      if (entry.type === 'planned') planned = entry.plan.nodes;
      if (entry.type === 'snapshot') snapshot = entry.name;
      if ((entry.type !== 'step-started' && entry.type !== 'step-done') || entry.node === undefined) continue;
      const { node, step, time } = entry;
      const plan = entry.type === 'step-done' && step === 'cordon' && planned.find((each) => each.node === node);
      if (plan && !open.has(node)) {
        const { serverId, before, after } = plan;
        open.set(node, { node, serverId, source: 'run-log', since: time, from: before.type, to: after.type, snapshot });
      }
      const known = open.get(node);
      if (entry.type === 'step-done' && (step === 'unmark' || step === 'delete the server')) open.delete(node);
      else if (known)
        open.set(node, { ...known, run: { id: header.id, command: header.command, by: header.by, step } });
    }
  }
  return [...open.values()];
}

/** `actions` are newest first. */
export function unfinishedAtHetzner(
  server: HetznerServer,
  actions: readonly HetznerAction[],
  now: number,
): UnfinishedResize | undefined {
  const isRunning = server.status === 'running';
  const [last] = actions.filter(({ command }) => /^(shutdown_server|change_server_type)$/.test(command));
  const change = last?.command === 'change_server_type' ? last : undefined;
  const sign = isRunning ? change && now - Date.parse(change.started) < RECENT_MS && change : last;
  if (!sign) return undefined;
  const to = change?.status === 'success' ? server.server_type.name : undefined;
  return { node: server.name, serverId: server.id, source: 'hetzner', since: sign.started, to };
}

export function describeUnfinished({ source, since, from, to, run }: UnfinishedResize): string {
  if (source === 'hetzner') {
    const act = to === undefined ? 'began to shut it down or change its type' : `changed its type to ${to}`;
    return `Hetzner ${act} at ${since}, so a resize may be unfinished. No run log here mentions it.`;
  }
  const last = run ? ` Its last step was "${run.step}", in run ${run.id} by ${run.by}.` : '';
  return `Its resize from ${String(from)} to ${String(to)} began at ${since}, and no run log here shows it finished.${last}`;
}
