import { truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ClusterFile } from '../../../clients/project/cluster-file.js';
import { readSettings } from '../../../clients/project/settings-file.js';
import { parseCluster } from '../../../model/cluster/config.js';
import { settingsSchema } from '../../../model/settings/settings.js';
import { messageOf } from '../../../model/util/errors.js';
import { parseYamlText } from '../../../model/yaml/parse.js';
import { clusterYaml, workers } from '../../support/cluster-yaml.js';
import { scratchDirectory } from '../../support/command.js';

const MIB = 2 ** 20;
const settings = (text: string) => parseYamlText(text, 'rescale.yaml', settingsSchema);
const lines = (count: number, line: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => `${line(index)}\n`).join('');
const map = (count: number, value: unknown) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`k${index}`, value]));

function refusal(read: () => unknown): string {
  try {
    read();
  } catch (error) {
    return messageOf(error);
  }
  return '';
}

test('a file may have 1 MiB, and no more', () => {
  expect(parseCluster(clusterYaml().padEnd(MIB)).name).toBe('prod');
  expect(() => parseCluster(clusterYaml().padEnd(MIB + 1))).toThrow('cluster.yaml is over the limit of 1 MiB');
});

test('a file over 1 MiB is refused without being read', async () => {
  const directory = scratchDirectory();
  for (const name of ['cluster.yaml', 'rescale.yaml']) {
    writeFileSync(join(directory, name), '');
    truncateSync(join(directory, name), 3000 * MIB);
  }
  await expect(ClusterFile.open(directory)).rejects.toThrow(/^\S+cluster.yaml is over the limit of 1 MiB/);
  expect(() => readSettings(directory)).toThrow(/^\S+rescale.yaml is over the limit of 1 MiB/);
});

test('many mistakes are counted, and the first hundred listed', () => {
  const message = refusal(() => settings(lines(500, (index) => `k${index}: 1`)));
  expect(message).toMatch(/^rescale.yaml has 500 mistakes:\n[^]*:100: k99: .*\n {2}and 400 more\.$/);
});

test('a mistake does not list every pool', () => {
  const text = clusterYaml(map(300, workers({ count: 0 })), { kubelet: { pools: { other: {} } } });
  expect(refusal(() => parseCluster(text))).toMatch(/is not a pool\. Allowed: .{1,200} and 282 more\.$/);
});

test('an anchor may be used any number of times', () => {
  const text = `terraform:\n  vars:\n    a: &a x\n${lines(500, (index) => `    k${index}: *a`)}`;
  expect(settings(text).terraform.vars.k499).toBe('x');
});

test.each([
  [`a0: &a0 [x, x]\n${lines(40, (n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`)}`, 'over the limit of 4 MiB'],
  ['ssh: &a { nodes: *a }', 'rescale.yaml:1: this alias refers to a value that contains it'],
  [`a: ${'['.repeat(200)}${']'.repeat(200)}`, 'nested more than 100 deep'],
  ['['.repeat(MIB), 'has 1 mistake:\n  rescale.yaml:1: this is nested more than 100 deep'],
])('what would grow without bound is refused: %#', (text, message) => expect(() => settings(text)).toThrow(message));

test('counts and inherited settings that multiply past the limits are refused', () => {
  expect(() => parseCluster(clusterYaml(map(300, workers({ count: 245 }))))).toThrow('the limit is 65536');
  const heavy = workers({ nodes: map(1000, {}), labels: map(1000, 'x') });
  expect(() => parseCluster(clusterYaml({ heavy }))).toThrow('over the limit of 4 MiB');
});

test.each([
  'vars: token=zq7abc',
  'vars:\n    token:zq7abc',
  'vars: { token:zq7abc }',
  'vars: { token=zq7abc }',
  'vars: { token: ab,zq7abc }',
  'vars: { token=zq7abc, token=zq7abc }',
  'vars:\n    token: *zq7abc',
  'vars:\n    token: !zq7abc',
  'vars:\n    token: !zq7!abc x',
  'vars:\n    token: >zq7abc',
  'vars:\n    token: |zq7abc',
  'vars:\n    token: ]zq7abc',
  'vars:\n    token: "\\Uzq7abcdef"',
  'vars:\n    token: "ab"zq7abc"',
  'vars:\n    token: "zq7abc\n    b: c',
  'varFiles: zq7abc',
  'token=zq7abc: x',
])('a mistake in %j does not repeat the secret', (text) => {
  const message = refusal(() => settings(`terraform:\n  ${text}\n`));
  expect(message).toMatch(/rescale.yaml:\d: /);
  expect(message).not.toContain('zq7');
});

test('a pool may be named backend, and list bare keys', () => {
  const text =
    'version: 1\nname: c\nlocation: nbg1\npools:\n  backend: { role: control-plane, serverType: cax11, nodes: { 0 } }';
  expect(parseCluster(text).pools.backend?.nodes).toEqual({ 0: null });
});

test("a mistake in cluster.yaml's backend does not repeat the secret", () => {
  expect(refusal(() => parseCluster(clusterYaml({}, { backend: { pg: 'u:zq7abc@db' } })))).toMatch(/not text\.$/);
});
