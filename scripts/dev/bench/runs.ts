import { z } from 'zod';
import { askLab } from '../../../lab/control.js';
import type { LedgerReport } from '../../../lab/ledger/ledger.js';
import { brokenInvariants, type TemporaryLab } from '../../demo/temporary-lab.js';

/** The types that a lab's nodes can grow into, one per round. */
export const LARGER_TYPES = ['cax21', 'cax31', 'cax41'];

/** In milliseconds since 1970, which is the one clock that the command, the ledger and the benchmark share. */
export interface Span {
  readonly from: number;
  readonly to: number;
}

export interface Observed extends Span, LedgerReport {
  readonly stdout: string;
}

export interface ObservedApply extends Observed {
  readonly turns: readonly Span[];
  readonly steps: readonly (Span & { readonly name: string })[];
}

const eventSchema = z.object({
  type: z.string(),
  time: z.string().transform(Date.parse),
  step: z.string().default(''),
  ms: z.number().default(0),
});

/** Runs a program in the lab's project, and returns what the ledger saw meanwhile. */
export async function observe(lab: TemporaryLab, program: string, args: readonly string[]): Promise<Observed> {
  await lab.takeSummary();
  const from = Date.now();
  const stdout = await lab.outputOf(program, args);
  const to = Date.now();
  return { from, to, stdout, ...(await askLab(lab.directory, 'ledger', { reset: true })) };
}

/** `k3s-rescale apply` on these nodes. A run that breaks an invariant gives no figure. */
export async function observeApply(
  lab: TemporaryLab,
  nodes: readonly string[],
  flags: readonly string[] = [],
  mayBeOut = 1,
): Promise<ObservedApply> {
  const run = await observe(lab, 'k3s-rescale', [
    'apply',
    ...nodes,
    ...flags,
    `--max-unavailable=${mayBeOut}`,
    '--yes',
    '--format=json',
  ]);
  const broken = brokenInvariants(run.summary, nodes.length, mayBeOut);
  if (broken.length > 0) throw new Error(`The ledger saw something go wrong: ${broken.join('; ')}.`);
  const events = run.stdout
    .trim()
    .split('\n')
    .map((line) => eventSchema.parse(JSON.parse(line)));
  const all = (type: string): typeof events => events.filter((event) => event.type === type);
  const ends = all('node-finished');
  return {
    ...run,
    turns: all('node-started').map(({ time }, index) => ({ from: time, to: ends[index]?.time ?? NaN })),
    steps: all('step-done').map(({ step, time, ms }) => ({ name: step, from: time - ms, to: time })),
  };
}

export function lengthOf({ from, to }: Span): number {
  return to - from;
}

/** The Hetzner requests of a run that fall in a span, as `METHOD /path`. */
export function requestsIn({ events }: Observed, { from, to }: Span): string[] {
  return events.flatMap((event) => {
    const at = Date.parse(event.at);
    return event.type === 'hetzner-request' && at >= from && at < to ? [`${event.method} ${event.path}`] : [];
  });
}
