// The stories whose `--format json` streams are kept in test/fixtures/events/.
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Lab } from './lab.js';
import { expectExit } from './resize.js';

export const STORIES = [
  'apply-worker',
  'apply-control-plane',
  'refused-change',
  'prepare-abort',
  'prepare-deploy-finish',
  'kubelet-apply',
  'snapshot',
  'restore',
] as const;

export type Story = (typeof STORIES)[number];

/** What stays the same from one run of a command to the next. */
export interface Stream {
  command: string;
  exitCode: number | null;
  /** `TYPE`, then the node's role and the step, where the event has them. */
  events: string[];
  /** The paths of the fields, by event type. A command that prints one document has the type `document`. */
  fields: Record<string, string[]>;
}

const WORKER = 'worker-nbg1/0';
const KUBELET = 'kubelet:\n  kubeReserved: { cpu: 100m, memory: 300Mi, ephemeral-storage: 2Gi }\n';

/**
 * Tells them all, on a new lab with two workers. The database's primary leaves the first worker in the first story, and
 * the second worker is never touched, so that no later step depends on where a pod has landed.
 */
export async function tellStories(lab: Lab): Promise<Record<Story, Stream[]>> {
  const told = Object.fromEntries(STORIES.map((story) => [story, [] as Stream[]])) as Record<Story, Stream[]>;
  async function tell(story: Story, command: string, args: string[], code = 0): Promise<string> {
    const result = await lab.cli([...command.split(' '), ...args, '--yes', '--format', 'json']);
    const { stdout } = expectExit(result, code);
    const lines = command === 'snapshot' ? [stdout] : stdout.trim().split('\n');
    told[story].push({ command, exitCode: result.code, ...reduce(lab, lines) });
    return stdout;
  }

  await tell('apply-worker', 'apply', [WORKER, '--to', 'cax21']);
  await tell('apply-control-plane', 'apply', ['control-plane/0', '--to', 'cax21', '--accept', 'api-downtime']);

  await lab.fault('change-refused');
  await tell('refused-change', 'apply', [WORKER, '--to', 'cax31'], 1);
  await lab.clearFaults();

  // The refused change has left cax31 in the configuration.
  await tell('prepare-abort', 'prepare', [WORKER]);
  await tell('prepare-abort', 'abort', [WORKER]);

  await tell('prepare-deploy-finish', 'prepare', [WORKER]);
  expectExit(await lab.terraform(['apply', '-auto-approve', '-input=false']), 0);
  await tell('prepare-deploy-finish', 'finish', [WORKER]);

  appendFileSync(join(lab.dir, 'cluster.yaml'), `\n${KUBELET}`);
  await tell('kubelet-apply', 'kubelet apply', [WORKER, 'control-plane/0', '--accept', 'api-downtime']);

  const { name } = JSON.parse(await tell('snapshot', 'snapshot', []));
  await tell('restore', 'restore', [name, '--accept', 'rewind']);
  return told;
}

function reduce(lab: Lab, lines: string[]): Pick<Stream, 'events' | 'fields'> {
  const events: string[] = [];
  const fields: Stream['fields'] = {};
  for (const event of lines.map((line) => JSON.parse(line))) {
    const { type = 'document', step, node = event.result?.node } = event;
    if (type === 'step-waiting') continue;
    fields[type] = [...new Set([...(fields[type] ?? []), ...pathsIn(event)])].sort();
    const role = lab.servers.find(({ name }) => name === node)?.role;
    if (type !== 'notice') events.push([type, role && `[${role}]`, step].filter(Boolean).join(' '));
  }
  return { events, fields };
}

function pathsIn(value: unknown, path = ''): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => pathsIn(item, `${path}[]`));
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) => {
    const own = path ? `${path}.${key}` : key;
    return [own, ...pathsIn(inner, own)];
  });
}
