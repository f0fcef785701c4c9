import { type Cost, totalCost } from '../hetzner/cost.js';
import type { Entry, LogEntry, ParsedLog } from './log.js';
import { costChangeOf, type NodeReport, nodesOf, turnsPlannedIn } from './nodes.js';
import { between, type StepReport, stepsOf } from './steps.js';
import { type WorkloadReport, workloadsOf } from './workloads.js';

/** `stopped` is by the operator or the window; `incomplete` is a log with no end, or with lines that are damaged. */
type RunOutcome = 'done' | 'refused' | 'stopped' | 'failed' | 'incomplete';

/** The evidence of one run. `report --format json` prints it as it is. */
export interface Report extends Omit<ParsedLog['header'], 'type' | 'time'> {
  readonly version: 1;
  readonly outcome: RunOutcome;
  /** What the command said last. */
  readonly message: string | undefined;
  readonly startedAt: string;
  /** Of a log with no end, the time of its last entry. */
  readonly endedAt: string;
  readonly ms: number;
  readonly cluster: { readonly context: string; readonly server: string } | undefined;
  readonly confirmations: readonly Omit<Entry<'confirmed'>, 'type'>[];
  readonly concerns: Entry<'planned'>['plan']['concerns'];
  /** The change of the monthly cost: for all that was planned, and for the servers whose type was seen to change. */
  readonly cost: { readonly currency: string; readonly planned?: Cost; readonly done?: Cost } | undefined;
  readonly snapshots: readonly Omit<Entry<'snapshot'>, 'type'>[];
  /** How many turns the run meant to take. */
  readonly plannedTurns: number;
  readonly nodes: readonly NodeReport[];
  readonly workloads: readonly WorkloadReport[];
  /** The nodes whose turns `workloads` covers. */
  readonly observedNodes: readonly string[];
  /** The steps outside any node's turn. */
  readonly steps: readonly StepReport[];
  readonly notices: readonly Omit<Entry<'notice'>, 'type'>[];
  readonly damagedLines: readonly number[];
}

export function reportOf({ header, entries, damagedLines }: ParsedLog): Report {
  const all = <Type extends LogEntry['type']>(type: Type): Entry<Type>[] =>
    entries.filter((entry): entry is Entry<Type> => entry.type === type);
  const [end] = all('run-finished');
  const [cluster] = all('cluster');
  const plan = all('planned').at(-1)?.plan;
  const concerns = (plan ?? all('kubelet-planned').at(-1)?.plan)?.concerns;
  const endedAt = (end ?? entries.at(-1) ?? header).time;
  const turns = turnsPlannedIn(entries);
  const nodes = nodesOf(entries, turns, { time: endedAt, command: header.command, ok: end?.ok });
  const done = nodes.filter(({ typeChanged }) => typeChanged).map(({ planned }) => costChangeOf(planned));
  const lastTurns = [...new Map(turns.map((turn) => [turn.node, turn])).values()];
  const inTurns = new Set(nodes.flatMap(({ steps }) => steps.map(({ node }) => node)));
  const { id, command, commandLine, by, toolVersion, accepted, window, soakMs, job } = header;
  return {
    version: 1,
    id,
    outcome: damagedLines.length > 0 ? 'incomplete' : outcomeOf(end, concerns),
    message: end?.message,
    ...{ command, commandLine, by, job, toolVersion, accepted, window, soakMs },
    startedAt: header.time,
    endedAt,
    ms: between(header.time, endedAt),
    cluster: cluster && { context: cluster.context, server: cluster.server },
    confirmations: all('confirmed').map(({ time, question, how }) => ({ time, question, how })),
    concerns: concerns ?? [],
    cost: plan && { currency: plan.currency, planned: totalCost(lastTurns.map(costChangeOf)), done: totalCost(done) },
    snapshots: all('snapshot').map(({ time, node, name, file, bytes, sha256 }) => ({
      time,
      node,
      name,
      file,
      bytes,
      sha256,
    })),
    plannedTurns: Math.max(nodes.length, all('node-started')[0]?.of ?? 0),
    nodes,
    workloads: workloadsOf(plan?.workloads ?? [], all('workloads-observed')),
    observedNodes: all('workloads-observed').map(({ node }) => node),
    steps: stepsOf(entries, endedAt).filter(({ node }) => !inTurns.has(node)),
    notices: all('notice').map(({ time, message }) => ({ time, message })),
    damagedLines,
  };
}

function outcomeOf(end: Entry<'run-finished'> | undefined, concerns: Report['concerns'] | undefined): RunOutcome {
  if (!end) return 'incomplete';
  if (end.ok) return 'done';
  if (end.stopped) return 'stopped';
  const isRefused = concerns?.some(({ severity }) => severity === 'refusal') ?? end.message.startsWith('Refused');
  return isRefused ? 'refused' : 'failed';
}
