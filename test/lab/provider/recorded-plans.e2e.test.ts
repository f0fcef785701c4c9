import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { ROOT } from '../../support/command.js';
import type { Json } from '../../support/lab-cloud.js';
import { testDirectory } from '../../support/lab-provider.js';

const EDITS = [
  'no-op',
  'resize-one',
  'resize-two',
  'resize-keeping-disk',
  'resize-arm-to-x86',
  'keep-disk-only',
  'resize-and-network',
  'resize-and-new-server',
  'resize-and-public-net',
  'resize-and-replace',
  'resize-and-volume-grown',
];

it.each([
  ['tofu', 'hcloud', EDITS],
  ['terraform', 'hcloud', ['resize-one-terraform', 'resize-and-replace']],
  ['tofu', 'cdktf', ['resize-pool', 'construct-wrapped']],
] as const)('%s plans what the real provider planned for the %s recordings', async (binary, set, names) => {
  const { write, apply, plan } = await testDirectory({ binary });
  const recording = (name: string) =>
    JSON.parse(readFileSync(join(ROOT, 'test/fixtures/plans', set, `${name}.json`), 'utf8'));
  write('main.tf.json', configurationOf(recording('no-op')));
  await apply();

  for (const name of names) {
    const recorded = recording(name);
    write('main.tf.json', configurationOf(recorded));
    expect.soft(changesOf(await plan()), name).toEqual(changesOf(recorded));
  }
});

/** A plan of a JSON configuration holds each expression's source as its `constant_value`. */
function configurationOf({ configuration: { root_module: root } }: Json): string {
  const source = (expressions: Json): Json =>
    Object.fromEntries(
      Object.entries<Json>(expressions).map(([name, expression]) => [
        name,
        Array.isArray(expression) ? expression.map(source) : expression.constant_value,
      ]),
    );
  const resource: Json = {};
  for (const { type, name, expressions, depends_on } of root.resources.filter(isOurs)) {
    (resource[type] ??= {})[name] = { ...source(expressions), depends_on };
  }
  return JSON.stringify({ resource, variable: root.variables });
}

/** The changes, without what the cloud chose: an id gives way to its owner's address, and sets are sorted. */
function changesOf({ resource_changes: all }: Json): Json {
  const changes: Json[] = all.filter(isOurs);
  const owners = new Map(changes.map(({ address, change }) => [change.before?.id, address]));
  const chosen = ['ipv4_address', 'ipv6_address', 'ipv6_network', 'mac_address', 'fingerprint'];
  const neutral = (key: string, value: Json): Json => {
    if (Array.isArray(value) && key === 'apply_to') return value.map((one) => JSON.stringify(one)).sort();
    if (typeof value !== 'string' && typeof value !== 'number') return value;
    if (chosen.includes(key)) return key;
    return `${typeof value} ${String(value).replace(/\d{4,}/, (id) => owners.get(id) ?? id)}`;
  };
  return changes.map(({ address, action_reason, change }) => ({
    address,
    action_reason,
    change: JSON.parse(JSON.stringify(change), neutral),
  }));
}

function isOurs({ mode, type }: Json): boolean {
  return mode === 'managed' && type.startsWith('hcloud_');
}
