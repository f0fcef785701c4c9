import type { Cost } from '../hetzner/cost.js';
import type { Sizes } from '../stored/marker.js';
import type { Entry, LogEntry } from './log.js';
import { between, endOf, type StepReport, stepsOf } from './steps.js';

type Planned = Entry<'planned'>['plan']['nodes'][number];

export interface Outage {
  readonly from: string;
  readonly ms: number;
  /** False if it had not ended when the log did; `ms` then counts up to there. */
  readonly ended: boolean;
}

/** One node's turn. */
export interface NodeReport {
  readonly node: string;
  /** `handed-over` is how `prepare` leaves a node: drained, and off. */
  readonly outcome: 'done' | 'handed-over' | 'failed' | 'unfinished' | 'not-started';
  readonly planned: Planned | undefined;
  /** Its server was seen to have the new type, whatever happened afterwards. */
  readonly typeChanged: boolean;
  readonly before: Sizes | undefined;
  /** Only for a node that was verified. */
  readonly after: Sizes | undefined;
  /** Only after `kubelet apply`. */
  readonly allocatable?: Entry<'kubelet-node-finished'>['allocatable'];
  /** Only for a server that was `added`, `retired` or `replaced`. */
  readonly fate?: string;
  readonly successor?: string;
  /** From cordon to uncordon. */
  readonly outOfService: Outage | undefined;
  readonly apiDowntime: Outage | undefined;
  readonly steps: readonly StepReport[];
}

interface RunEnd {
  readonly time: string;
  readonly command: string;
  /** Undefined if the log has no end. */
  readonly ok: boolean | undefined;
}

/** The likely change of the bill. An older log has only the change at list prices. */
export function costChangeOf(planned: Planned | undefined): Cost | undefined {
  return planned?.price ? planned.price.likelyChange : planned?.monthlyChange;
}

/** A run that waits for stock plans again after each wait. Of its earlier plans, only the turns that were taken count. */
export function turnsPlannedIn(entries: readonly LogEntry[]): Planned[] {
  const taken: Planned[] = [];
  let open: Planned[] = [];
  for (const entry of entries) {
    if (entry.type === 'planned') open = [...entry.plan.nodes];
    const at = entry.type === 'node-started' ? open.findIndex(({ node }) => node === entry.node) : -1;
    if (at >= 0) taken.push(...open.splice(at, 1));
  }
  return [...taken, ...open];
}

/** The turns that were taken, then those that were only planned. */
export function nodesOf(entries: readonly LogEntry[], plan: readonly Planned[], end: RunEnd): NodeReport[] {
  const starts = entries.flatMap((entry, index) => (entry.type === 'node-started' ? { entry, index } : []));
  const unstarted = [...plan];
  const taken = starts.map(({ entry, index }) => {
    const at = unstarted.findIndex(({ node }) => node === entry.node);
    const [planned] = at < 0 ? [] : unstarted.splice(at, 1);
    // The turns of a wave overlap, so one lasts until its own end, or else until the node's next turn.
    const rest = entries.slice(
      index,
      starts.find((next) => next.index > index && next.entry.node === entry.node)?.index,
    );
    const last = rest.findIndex((each) => endsTurnOf(entry.node, each));
    return turnOf(entry, last < 0 ? rest : rest.slice(0, last + 1), planned, end);
  });
  const nothing = {
    typeChanged: false,
    before: undefined,
    after: undefined,
    outOfService: undefined,
    apiDowntime: undefined,
    steps: [],
  };
  return [
    ...taken,
    ...unstarted.map((planned): NodeReport => ({ node: planned.node, outcome: 'not-started', planned, ...nothing })),
  ];
}

function endsTurnOf(node: string, entry: LogEntry): boolean {
  if (entry.type === 'node-finished') return entry.result.node === node;
  return entry.type === 'kubelet-node-finished' && entry.node === node;
}

function turnOf(
  start: Entry<'node-started'>,
  entries: readonly LogEntry[],
  planned: Planned | undefined,
  end: RunEnd,
): NodeReport {
  const { node } = start;
  const steps = stepsOf(
    entries.filter((entry) => !('step' in entry) || entry.type === 'step-waiting' || entry.node === node),
    end.time,
  );
  const ending = entries.find((entry) => endsTurnOf(node, entry));
  const result = ending?.type === 'node-finished' ? ending.result : undefined;
  const passedAt = (name: string): string | undefined => {
    const step = steps.find((each) => each.name === name && each.outcome === 'passed');
    return step && endOf(step);
  };
  // Prefer the run's own figure, which normally comes from a monotonic clock.
  const outage = (from: string | undefined, to: string | undefined, ms: number | undefined): Outage | undefined =>
    from === undefined ? undefined : { from, ms: ms ?? between(from, to ?? end.time), ended: to !== undefined };
  const shutdown = steps.find(({ name, outcome }) => name === 'shut down' && outcome !== 'failed')?.startedAt;
  const stopsApi = planned?.stopsApi ?? Boolean(result?.apiDowntimeMs);
  const allocatable = ending?.type === 'kubelet-node-finished' ? ending.allocatable : undefined;
  return {
    node,
    outcome: result || allocatable ? 'done' : withoutResult(end),
    allocatable,
    ...(result?.fate !== undefined && { fate: result.fate, successor: result.successor }),
    planned,
    typeChanged: result
      ? result.before.type !== result.after.type
      : planned !== undefined && passedAt('apply') !== undefined,
    before: result?.before ?? start.before,
    after: result?.after,
    outOfService: outage(
      start.cordonedSince ?? passedAt('cordon'),
      passedAt('uncordon') ?? passedAt('delete the server'),
      result?.outOfServiceMs,
    ),
    apiDowntime: stopsApi ? outage(shutdown, passedAt('control plane'), result?.apiDowntimeMs) : undefined,
    steps,
  };
}

function withoutResult({ ok, command }: RunEnd): NodeReport['outcome'] {
  if (ok === false) return 'failed';
  return ok && command === 'prepare' ? 'handed-over' : 'unfinished';
}
