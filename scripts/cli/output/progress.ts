import { shellQuote } from '../../../clients/program.js';
import { formatDuration } from '../../../model/duration.js';
import { formatBytes } from '../../../model/quantity.js';
import type { Emit, RunEvent } from '../../../runbooks/events.js';
import { describeKubeletPlan } from './kubelet.js';
import { printProgress } from './print.js';
import { describePlan } from './run-plan.js';

interface Verbosity {
  readonly verbose?: boolean;
  /** Only waits and notices: for a command that just reads. */
  readonly quiet?: boolean;
}

/** One timestamped line an event, on stderr. */
export function plainLines({ verbose, quiet }: Verbosity): Emit {
  let last: string | undefined;
  return (event) => {
    if (event.type === 'planned') return printProgress(`\n${describePlan(event.plan)}\n`);
    if (event.type === 'kubelet-planned') return printProgress(`\n${describeKubeletPlan(event.plan)}\n`);
    if (!verbose && (event.type === 'command' || (quiet && event.type === 'step-done'))) return;
    const line = lineFor(event);
    if (line !== undefined && line !== last) printProgress(`${new Date().toTimeString().slice(0, 8)} ${line}`);
    last = line;
  };
}

export function jsonLines({ verbose }: Verbosity): Emit {
  return (event) => {
    if (verbose || event.type !== 'command') printJsonLine(event);
  };
}

export function printJsonLine(event: { readonly type: string; readonly [field: string]: unknown } | RunEvent): void {
  process.stdout.write(`${JSON.stringify({ version: 1, time: new Date().toISOString(), ...event })}\n`);
}

function lineFor(event: RunEvent): string | undefined {
  const step = 'step' in event ? `${event.node ? `${event.node}: ` : ''}${event.step}` : '';
  switch (event.type) {
    case 'node-started':
      return `${event.node} (${event.position} of ${event.of})`;
    case 'step-waiting':
      return `${step}: ${event.answered ? 'waiting' : 'could not ask'}, for up to ${formatDuration(event.limitMs)}: ${event.problem}`;
    case 'step-done':
      return `${step}: ok (${formatDuration(event.ms)})${event.detail ? `: ${event.detail}` : ''}`;
    case 'step-failed':
      return `${step}: FAILED (${formatDuration(event.ms)})`;
    case 'snapshot':
      return `snapshot ${event.name} (${formatBytes(event.bytes)}) is verified, and kept on ${event.node} and in ${event.file}`;
    case 'notice':
      return event.message;
    case 'command':
      return `$ ${event.argv.map(shellQuote).join(' ')}`;
    default:
      return undefined;
  }
}
