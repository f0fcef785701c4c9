import { describeFate, tallyFates } from '../../../model/run/fate.js';
import { turnsByNode } from '../../../model/run/turns.js';
import { formatDuration } from '../../../model/util/duration.js';
import { formatBytes } from '../../../model/util/quantity.js';
import type { NodeResult } from '../../../runbooks/engine/events.js';
import type { Verdict } from '../../../runbooks/engine/verdict.js';
import { change } from './run-plan.js';
import { tableWithin } from './table.js';
import { widthOf, wrap } from './wrap.js';

/** Adds the verdict's remarks to a command's text and JSON output. */
export function withVerdict({ remarks }: Verdict, text: string, json: object): { text: string; json: object } {
  const lines = remarks.map((remark) => wrap(remark, widthOf(process.stdout), '  '));
  return { text: [text, ...lines].join('\n'), json: { ...json, remarks } };
}

/** For a run that found no work. If there are `lastWords`, something else is pending, so it avoids "Nothing to do". */
export function describeIdle(scope: string, lastWords: readonly string[]): string {
  return lastWords.length > 0
    ? `No resize is pending for ${scope}, so nothing was changed.`
    : `Nothing to do: no resize is pending for ${scope}. Any other change is left alone.`;
}

/** Before and after, as Kubernetes measured it. */
export function describeResults(turns: readonly NodeResult[], width = widthOf(process.stdout)): string {
  const results = resultPerNode(turns);
  const layout = (unit: string, size: (bytes: number) => string): string[][] => [
    ['node', 'type', 'cores', `memory${unit}`, `storage${unit}`, 'out for'],
    ...results.map(({ node, before, after, outOfServiceMs }) => [
      node,
      change(before.type, after.type),
      change(before.capacity.cores, after.capacity.cores),
      change(size(before.capacity.memoryBytes), size(after.capacity.memoryBytes)),
      change(size(before.capacity.storageBytes), size(after.capacity.storageBytes)),
      outOfServiceMs === undefined ? 'not measured' : formatDuration(outOfServiceMs),
    ]),
  ];
  const inGib = layout(' GiB', (bytes) => (bytes / 2 ** 30).toFixed(1));
  return [
    tableWithin(width, layout('', formatBytes), inGib),
    ...results.flatMap(notesOn).map((remark) => wrap(remark, width, '  ')),
  ].join('\n');
}

/** A server that was off has two turns: it is started, and then resized. */
export function resultPerNode(turns: readonly NodeResult[]): NodeResult[] {
  const sum = (a: number | undefined, b: number | undefined): number | undefined =>
    a === undefined ? b : a + (b ?? 0);
  return turnsByNode(turns).map((own) =>
    own.reduce((first, next) => ({
      ...next,
      before: first.before,
      outOfServiceMs: sum(first.outOfServiceMs, next.outOfServiceMs),
      apiDowntimeMs: sum(first.apiDowntimeMs, next.apiDowntimeMs),
    })),
  );
}

export function describeTurnover(results: readonly NodeResult[]): string {
  const lines = results.map((result) =>
    wrap(`${describeFate(result) ?? `${result.node} is in service`}.`, widthOf(process.stdout), '  '),
  );
  return [...lines, `Done: ${tallyFates(results)}, and verified.`].join('\n');
}

function notesOn({ node, before, after, keepDisk, apiDowntimeMs }: NodeResult): string[] {
  return [
    keepDisk && before.type !== after.type && `${node}: the disk stayed at ${after.diskGb} GB, as configured.`,
    !after.guest && `${node}: the guest's hardware, partition and filesystem were not verified.`,
    apiDowntimeMs && `The Kubernetes API was down for about ${formatDuration(apiDowntimeMs)}, while ${node} was out.`,
  ].filter((line) => typeof line === 'string');
}
