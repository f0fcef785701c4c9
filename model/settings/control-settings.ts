import { z } from 'zod';
import { HOUR, parseDuration } from '../util/duration.js';
import { messageOf, UsageError } from '../util/errors.js';
import { parseSelector } from '../kube/selector.js';
import { parseWindow } from './window.js';

/** Where the webhook's URL is looked for, unless `webhook.urlEnv` names another variable. */
export const WEBHOOK_VARIABLE = 'K3S_RESCALE_WEBHOOK_URL';

/** Node's timers fire at once when set to more than 24 days. */
const LONGEST_MS = 500 * HOUR;
const LONGEST_SELECTOR = 10_000;

/** A check or a hook: a line for `sh`. */
export interface OperatorCommand {
  readonly name: string;
  readonly run: string;
  readonly timeout?: number;
}

export function readDuration(text: string): number {
  const milliseconds = parseDuration(text);
  if (milliseconds === undefined) throw new UsageError(`"${text}" is not a duration; write one like 90s, 10m or 1h30m`);
  if (milliseconds > LONGEST_MS) throw new UsageError(`"${text}" is too long; the most is 500h`);
  return milliseconds;
}

export function readTimeLimit(text: string): number {
  const milliseconds = readDuration(text);
  if (milliseconds === 0) throw new UsageError('A time limit must be more than 0.');
  return milliseconds;
}

export function readPodSelector(text: string): string {
  if (text.length > LONGEST_SELECTOR) throw new UsageError(`A selector may have ${LONGEST_SELECTOR} characters.`);
  parseSelector(text);
  return text;
}

/** The rest of a command may hold a secret, so by default only its program names it. */
export function readCommand(run: string): OperatorCommand {
  const program = run.split(/\s+/).find((word) => word !== '');
  if (program === undefined) throw new UsageError('The command is empty.');
  return { name: /^[\w./-]+$/.test(program) ? program : 'sh', run };
}

/** Turns a reader, which flags use too, into a transform. */
export function readWith<T>(read: (text: string) => T): (value: string | number, context: z.RefinementCtx) => T {
  return (value, context) => {
    try {
      return read(String(value));
    } catch (error) {
      context.addIssue({ code: 'custom', message: messageOf(error) });
      return z.NEVER;
    }
  };
}

export const durationSchema = z.union([z.string(), z.number()]).transform(readWith(readDuration));
export const timeLimitSchema = z.union([z.string(), z.number()]).transform(readWith(readTimeLimit));

const commandsSchema = z
  .array(
    z.strictObject({
      run: z.string().transform(readWith(readCommand)).describe('A line for sh, run in the project directory'),
      name: z.string().min(1).optional().describe('For messages and the report. Default: its program'),
      timeout: timeLimitSchema.optional().describe('Default: timeouts.hook, or timeouts.check'),
    }),
  )
  .transform((commands): OperatorCommand[] =>
    commands.map(({ run, name = run.name, timeout }) => ({ name, run: run.run, timeout })),
  )
  .prefault([]);

/** The keys of `rescale.yaml` by which the operator steers a run. */
export const CONTROL_KEYS = {
  interactive: z.boolean().default(false).describe('Ask before each node'),
  soak: durationSchema.prefault(0).describe('How long to wait between two nodes'),
  window: z
    .string()
    .transform(readWith(parseWindow))
    .optional()
    .describe(
      'Start a node only if it should finish inside this maintenance window, such as "Mon-Fri 22:00-04:00 Europe/Berlin"',
    ),
  nodeEstimate: durationSchema
    .prefault('15m')
    .describe('The expected time per node, used until the first node is done'),
  checks: commandsSchema.describe('Health checks, which must pass before each cordon and after each uncordon'),
  hooks: z
    .strictObject({
      beforeDrain: commandsSchema.describe(
        'Run when the node is cordoned. If one fails, the node returns to service without a drain',
      ),
      afterUncordon: commandsSchema.describe(
        'Run when the node is back. If one fails, the node stays marked and the run stops',
      ),
    })
    .prefault({}),
  webhook: z
    .strictObject({
      urlEnv: z.string().optional().describe(`The variable that holds the URL. Default: ${WEBHOOK_VARIABLE}, if set`),
    })
    .prefault({}),
};
