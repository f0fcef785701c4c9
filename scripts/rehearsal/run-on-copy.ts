// Runs the real `apply` command in a lab, as a process of its own that has none of the user's settings.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { z } from 'zod';
import { Failure } from '../../model/util/errors.js';
import type { TemporaryLab } from '../demo/temporary-lab.js';

const eventSchema = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('planned'),
    plan: z.object({
      concerns: z.array(z.object({ rule: z.string(), severity: z.string(), message: z.string() })),
    }),
  }),
  z.object({ type: z.literal('node-started'), node: z.string(), position: z.number(), of: z.number() }),
  z.object({ type: z.literal('node-finished'), result: z.object({ node: z.string() }) }),
  z.object({ type: z.literal('step-waiting'), node: z.string().optional(), step: z.string(), problem: z.string() }),
  z.object({ type: z.literal('step-failed'), node: z.string().optional(), step: z.string(), message: z.string() }),
  z.object({ type: z.literal('run-finished'), ok: z.boolean(), message: z.string().optional() }),
]);

/** The events of `apply --format json` that a rehearsal reads. */
export type CopyEvent = z.output<typeof eventSchema>;

/** Returns the run's events, of which the last is `run-finished`. The signal stops the run at its next safe point. */
export async function applyOnCopy(
  { directory, env }: TemporaryLab,
  args: readonly string[],
  { signal, onEvent }: { readonly signal: AbortSignal; readonly onEvent: (event: CopyEvent) => void },
): Promise<CopyEvent[]> {
  signal.throwIfAborted();
  const child = spawn('k3s-rescale', ['apply', '--yes', '--format=json', ...args], {
    ...{ cwd: directory, env, detached: true },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const events: CopyEvent[] = [];
  createInterface({ input: child.stdout }).on('line', (line) => {
    const event = parseEvent(line);
    if (!event) return;
    events.push(event);
    if (!signal.aborted) onEvent(event);
  });
  const stop = (): boolean => child.kill('SIGTERM');
  const kill = (): boolean => child.kill('SIGKILL');
  signal.addEventListener('abort', stop);
  process.once('exit', kill);
  const [stderr] = await Promise.all([text(child.stderr), once(child, 'close')]).finally(() => {
    signal.removeEventListener('abort', stop);
    process.off('exit', kill);
  });
  signal.throwIfAborted();
  const last = events.at(-1);
  if (last?.type === 'run-finished' && last.ok === (child.exitCode === 0)) return events;
  throw new Failure(`The run on the copy ended without a result. Your cluster was not changed.\n${stderr.trim()}`);
}

/** A run that is killed may leave half a line. */
function parseEvent(line: string): CopyEvent | undefined {
  try {
    return eventSchema.safeParse(JSON.parse(line)).data;
  } catch {
    return undefined;
  }
}
