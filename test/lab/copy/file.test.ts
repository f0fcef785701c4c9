import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readCopy } from '../../../lab/copy/file.js';
import { LabUsageError } from '../../../lab/errors.js';
import { LARGEST_COPY } from '../../../model/copy/copy.js';
import { encodeText } from '../../../model/util/decode.js';
import { scratchDirectory } from '../../support/command.js';

const SERVER = {
  name: 'cp',
  nodeName: 'cp',
  role: 'control-plane',
  pool: 'cp',
  key: '0',
  block: 0,
  location: 'fsn1',
  type: 'cx22',
  diskGb: 40,
};
const NODE = {
  name: 'cp',
  labels: {},
  taints: [],
  cordoned: false,
  ready: true,
  pressures: [],
  hasCloudController: true,
  capacity: {},
  allocatable: {},
};
/** Version 1, as later releases must keep reading it. */
const COPY = {
  ...{ format: 'k3s-rescale-copy', version: 1, datastore: 'etcd', blockOrder: [], scalableKinds: [], objects: [] },
  ...{
    servers: [SERVER],
    nodes: [NODE],
    serverTypes: [{ name: 'cx22', architecture: 'x86', cores: 2, memoryGb: 4, diskGb: 40 }],
  },
};
const pods = (count: number) =>
  Array.from({ length: count }, (_, index) => ({ kind: 'Pod', metadata: { name: `p${index}` } }));

function read(content: object | string | Buffer) {
  const file = join(scratchDirectory(), 'copy.json');
  writeFileSync(file, typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content));
  return readCopy(file);
}

test.each(['utf-8', 'utf-8-bom', 'utf-16le', 'utf-16le-bom', 'utf-16be', 'utf-16be-bom'] as const)(
  'a copy in %s with CRLF is read',
  (encoding) => {
    expect(read(encodeText(JSON.stringify(COPY, null, 2).replaceAll('\n', '\r\n'), encoding)).servers).toEqual([
      SERVER,
    ]);
  },
);

test('the lab takes as many pods as a rehearsal copies', () => {
  expect(read({ ...COPY, objects: pods(LARGEST_COPY.pods) }).objects).toHaveLength(LARGEST_COPY.pods);
});

test.each([
  ['is not valid JSON', '{"format": "k3s-'],
  ['is not a copy of a cluster', { kind: 'List' }],
  ['is a copy of version 2, and this release reads only version 1', { ...COPY, version: 2 }],
  ['is damaged at servers.0.name', { ...COPY, servers: [{ ...SERVER, name: '${file("x")}' }] }],
  [
    'is damaged at objects.0.kind',
    { ...COPY, objects: [{ kind: 'MutatingWebhookConfiguration', metadata: { name: 'x' } }] },
  ],
  ['has 1 nodes and 2001 pods', { ...COPY, objects: pods(LARGEST_COPY.pods + 1) }],
  ['has 61 nodes', { ...COPY, nodes: Array(LARGEST_COPY.nodes + 1).fill(NODE) }],
  ['has 0 control planes', { ...COPY, servers: [] }],
  ['has no node for the server cp', { ...COPY, nodes: [] }],
  [
    'does not describe the server type cx99',
    { ...COPY, servers: [{ ...SERVER, resize: { to: 'cx99', keepDisk: false } }] },
  ],
])('a file that %s is refused', (problem, content) => {
  expect(() => read(content)).toThrow(LabUsageError);
  expect(() => read(content)).toThrow(`copy.json ${problem}`);
});

test('a budget may have a name that no other kind may, as in Kubernetes', () => {
  const named = (kind: string) => read({ ...COPY, objects: [{ kind, metadata: { namespace: 'a', name: 'A bc' } }] });
  expect(named('PodDisruptionBudget').objects).toHaveLength(1);
  expect(() => named('Pod')).toThrow('objects.0.metadata.name: Invalid name');
});
