import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import formats from 'ajv-formats';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { clusterSchema } from '../../model/cluster/config.js';
import { newCluster } from '../../model/cluster/starter.js';
import { REFERENCE_SETTINGS, sectionText } from '../../model/kubelet/section.js';
import { settingsSchema } from '../../model/settings/settings.js';
import { ROOT } from '../support/command.js';

const read = (path: string) => readFileSync(join(ROOT, path), 'utf8');
const EXAMPLE = read('cluster.yaml');
const KUBELET = sectionText(REFERENCE_SETTINGS);
const withNodes = (nodes: string) => EXAMPLE.replace('count: 3', `nodes: ${nodes}`);

const FILES = [
  {
    name: 'cluster',
    zod: clusterSchema,
    good: {
      'the example': EXAMPLE,
      'the starter': newCluster('prod', 'ash'),
      'a nodes map': withNodes('{ 0: { serverType: cax21, name: Db.One, privateIp: 10.0.2.9 }, "1": {}, "2": null }'),
      'a type newer than the catalog': EXAMPLE.replace('serverType: cax11', 'serverType: cax91'),
      'kubelet settings': EXAMPLE + KUBELET,
      'a backend': `${EXAMPLE}backend: { s3: { bucket: state, endpoints: { s3: "https://s3.example.com" } } }`,
    },
    bad: {
      'a misspelt key': EXAMPLE.replace('count: 3', 'cont: 3'),
      'a type in capitals': EXAMPLE.replace('serverType: cax11', 'serverType: CAX11'),
      'an unknown location': EXAMPLE.replace('location: nbg1', 'location: nbg2'),
      'no version': EXAMPLE.replace('version: 1', ''),
      'a key with an underscore': withNodes('{ a_b: {} }'),
      'half a reservation': `${EXAMPLE}kubelet: { kubeReserved: { cpu: 100m } }`,
    },
  },
  {
    name: 'rescale',
    zod: settingsSchema,
    good: {
      'no key': '{}',
      durations: 'timeouts: { drain: 1h30m, settle: 0 }',
      'variables of any kind': 'terraform: { vars: { workers: 3, keep_disk: true } }',
      'SSH and kubelet settings': `ssh: { jumpHost: "ops@[::1]:22", nodes: { a: { port: 2222 } } }\n${KUBELET}`,
    },
    bad: {
      'an unknown timeout': 'timeouts: { dran: 1m }',
      'a port out of range': 'ssh: { port: 70000 }',
      'text for a list': 'terraform: { varFiles: prod.tfvars }',
    },
  },
];

describe.each(FILES)('the JSON Schema of $name.yaml', ({ name, zod, good, bad }) => {
  const ajv = formats.default(new Ajv({ allowUnionTypes: true }));
  const validate = ajv.compile(JSON.parse(read(`dist/schemas/${name}.json`)));
  const verdicts = (text: string) => ({ editor: validate(parse(text)), command: zod.safeParse(parse(text)).success });

  test.each(Object.entries(good))('takes %s, as the command does', (_, text) => {
    expect(verdicts(text)).toEqual({ editor: true, command: true });
  });

  test.each(Object.entries(bad))('refuses %s, as the command does', (_, text) => {
    expect(verdicts(text)).toEqual({ editor: false, command: false });
  });
});

test('the example names a schema that offers server types', () => {
  const [, path = ''] = /^# yaml-language-server: \$schema=(.*)/.exec(EXAMPLE) ?? [];
  const pool = JSON.parse(read(path)).properties.pools.additionalProperties;
  expect(pool.properties.serverType.examples).toContain('cax21');
});
