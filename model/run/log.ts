import { z } from 'zod';
import { UsageError } from '../util/errors.js';
import { parseJson } from '../util/json.js';
import { EFFECTS } from '../impact/impact.js';
import { sizesSchema } from '../stored/marker.js';

/** Fields and kinds of entry may be added within a version. A reader skips what it does not know. */
export const LOG_VERSION = 1;

const anyObject = z.record(z.string(), z.unknown());
const text = z.string();
const time = z.iso.datetime({ offset: true });
const cost = z.object({ net: z.number(), gross: z.number() });
const shape = z.object({ type: text, cores: z.number(), memoryGb: z.number(), diskGb: z.number() });
const step = { node: text.optional(), step: text };

const figures = z.record(text, z.number());
const concerns = z.array(
  z.object({
    rule: text,
    severity: z.enum(['refusal', 'warning', 'note']),
    message: text,
    remedy: text.optional(),
    risk: text.optional(),
  }),
);

const workload = { kind: text, name: text, perNode: z.boolean(), ready: z.number(), fewestReady: z.number() };

const planSchema = z.object({
  nodes: z.array(
    z.object({
      node: text,
      serverId: z.number(),
      role: text,
      work: text.optional(),
      reasons: z.array(text),
      before: shape,
      after: shape,
      keepDisk: z.boolean(),
      monthlyChange: cost.optional(),
      price: z.object({ likelyChange: cost.optional() }).optional(),
      stopsApi: z.boolean(),
      isInKubeconfig: z.boolean().optional(),
    }),
  ),
  currency: text,
  monthlyChange: cost.optional(),
  concerns,
  workloads: z.array(z.object({ ...workload, effect: z.enum(EFFECTS), reason: text, roles: z.array(text) })).optional(),
});

const measurementSchema = z.object({
  layer: text,
  measured: z.number(),
  expected: z.number(),
  unit: text,
  tolerance: text,
  ok: z.boolean(),
  caveat: text.optional(),
  note: text.optional(),
});

const entry = <Type extends string, Fields extends z.ZodRawShape>(
  type: Type,
  fields: Fields,
): z.ZodObject<{ type: z.ZodLiteral<Type>; time: typeof time } & Fields> =>
  z.object({ type: z.literal(type), time, ...fields });

const headerSchema = entry('run-started', {
  id: text,
  command: text,
  commandLine: text,
  by: text,
  toolVersion: text,
  accepted: z.array(text),
  window: text.optional(),
  soakMs: z.number().optional(),
  job: z.object({ url: text, actor: text.optional(), commit: text.optional() }).optional(),
});

const entrySchema = z.discriminatedUnion('type', [
  entry('cluster', { context: text, server: text }),
  entry('planned', { plan: planSchema }),
  entry('kubelet-planned', { plan: z.object({ concerns }) }),
  entry('kubelet-node-finished', { node: text, allocatable: z.object({ before: figures, after: figures }) }),
  entry('confirmed', { question: text, how: text }),
  entry('node-started', { node: text, of: z.number(), before: sizesSchema.optional(), cordonedSince: time.optional() }),
  entry('node-finished', {
    result: z.object({
      node: text,
      before: sizesSchema,
      after: sizesSchema,
      outOfServiceMs: z.number().optional(),
      apiDowntimeMs: z.number().optional(),
      fate: text.optional(),
      successor: text.optional(),
    }),
  }),
  entry('workloads-observed', {
    node: text,
    workloads: z.array(
      z.object({ ...workload, evicted: z.number(), completed: z.number(), gapMs: z.number(), back: z.boolean() }),
    ),
  }),
  entry('step-started', step),
  entry('step-waiting', { ...step, problem: text }),
  entry('step-done', {
    ...step,
    ms: z.number(),
    detail: text.optional(),
    measurements: z.array(measurementSchema).optional(),
  }),
  entry('step-failed', { ...step, ms: z.number(), message: text }),
  entry('snapshot', { node: text, name: text, file: text, bytes: z.number(), sha256: text }),
  entry('notice', { message: text }),
  entry('run-finished', { ok: z.boolean(), stopped: z.boolean().optional(), message: text }),
]);

const KNOWN = new Set<unknown>(entrySchema.options.map((option) => option.shape.type.value));

export type LogEntry = z.infer<typeof entrySchema>;
export type Entry<Type extends LogEntry['type']> = Extract<LogEntry, { type: Type }>;
export type LoggedMeasurement = z.infer<typeof measurementSchema>;

export interface ParsedLog {
  readonly header: z.infer<typeof headerSchema>;
  readonly entries: readonly LogEntry[];
  /** The numbers of the lines that could not be read. */
  readonly damagedLines: readonly number[];
}

/** Reads every intact line. Only a file that does not start as a run log is refused. */
export function parseRunLog(content: string, fileName: string): ParsedLog {
  const [first, ...rest] = content
    .split(/\r\n?|\n/)
    .flatMap((line, index) => (line.trim() === '' ? [] : { number: index + 1, value: parseJson(line, anyObject) }));
  const version = first?.value?.version;
  if (typeof version === 'number' && version > LOG_VERSION) {
    throw new UsageError(`${fileName} is a run log of version ${version}. Read it with a newer k3s-rescale.`);
  }
  const header = headerSchema.safeParse(first?.value).data;
  if (!header) {
    const cause = first ? 'its first line is not a whole "run-started" entry' : 'it is empty';
    throw new UsageError(`${fileName} is not a run log: ${cause}. Run logs are kept in .k3s-rescale/runs.`);
  }
  if (rest.some(({ value }) => value?.type === header.type)) {
    throw new UsageError(`${fileName} holds more than one run. Keep each run's log in a file of its own.`);
  }
  const read = rest
    .filter(({ value }) => typeof value?.type !== 'string' || KNOWN.has(value.type))
    .map(({ number, value }) => ({ number, data: entrySchema.safeParse(value).data }));
  return {
    header,
    entries: read.flatMap(({ data }) => data ?? []),
    damagedLines: read.filter(({ data }) => !data).map(({ number }) => number),
  };
}
