import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { encodeText } from '../../../model/util/decode.js';
import { UsageError } from '../../../model/util/errors.js';
import { parseYamlFile } from '../../../model/yaml/parse.js';

const schema = z.strictObject({
  role: z.enum(['worker', 'control-plane']).optional(),
  nodes: z.record(z.string(), z.strictObject({ serverType: z.string(), size: z.int().min(1).optional() })).optional(),
  hosts: z.array(z.union([z.string(), z.strictObject({ host: z.string() })])).optional(),
});
const parse = (text: string) => parseYamlFile(Buffer.from(text), 'f.yaml', schema);

test('every mistake is listed in file order, with its line, what is allowed and the nearest name', () => {
  const text = 'nodes:\n  0:\n    servertype: x\n    size: 0\nrole: wroker\nhosts:\n  - a\n  - hots: b\n  - 7\n';
  expect(() => parse(text)).toThrow(
    new UsageError(`f.yaml has 7 mistakes:
  f.yaml:2: nodes.0.serverType: is missing. It must be text.
  f.yaml:3: nodes.0.servertype: unknown key. Did you mean "serverType"? Allowed: serverType, size.
  f.yaml:4: nodes.0.size: must be at least 1, not 0.
  f.yaml:5: role: cannot be "wroker". Did you mean "worker"? Allowed: worker, control-plane.
  f.yaml:8: hosts.1.host: is missing. It must be text.
  f.yaml:8: hosts.1.hots: unknown key. Did you mean "host"? Allowed: host.
  f.yaml:9: hosts.2: must be text or a map, not 7.`),
  );
});

describe.each(['utf-8', 'utf-8-bom', 'utf-16le-bom', 'utf-16be-bom', 'utf-16le'] as const)(
  '%s with CRLF',
  (encoding) => {
    const read = (text: string) => parseYamlFile(encodeText(text, encoding), 'f.yaml', schema);
    test('reads the same', () => expect(read('# größer\r\nrole: worker\r\n')).toEqual({ role: 'worker' }));
    test('counts lines the same', () => expect(() => read('#\r\n\r\nrole: 1\r\n')).toThrow('f.yaml:3: role'));
  },
);

test('keys are taken as written, quoted or not', () => {
  const { nodes } = parse('nodes: { 1: &n { serverType: a }, 01: *n, 1e3: { <<: *n, size: 2 } }');
  expect(nodes).toEqual({ '1': { serverType: 'a' }, '01': { serverType: 'a' }, '1e3': { serverType: 'a', size: 2 } });
});

test('a file with only comments is an empty map', () => expect(parse('# later\n')).toEqual({}));

test.each([
  ['nodes:\n  0: {}\n  "0": {}\n', 'f.yaml:3: the key "0" is given twice. Keep one.'],
  ['role: worker\n---\nrole: worker\n', 'f.yaml:2: a second YAML document starts here'],
  ['nodes:\n\ta: {}\n', 'f.yaml:2: this line is indented with a tab.'],
  ['#\nrole:\u00a0worker\n', 'f.yaml:2: this line has a no-break space.'],
  ['role: worker\rnodes: {}\r', 'f.yaml:1: lines end in a bare carriage return.'],
  ['```yaml\nrole: worker\n```\n', 'f.yaml:1: this is a Markdown fence.'],
  ['\nrole: *r\n', 'f.yaml:2: *r has no &r above it.'],
  ['#\n<<<<<<< HEAD\nrole: worker\n=======\n>>>>>>> x\n', 'f.yaml:2: a merge conflict starts here'],
  ['nodes: { __proto__: {} }', '"__proto__" cannot be a key'],
  ['<<: 3', 'f.yaml has an alias or a "<<" that cannot be expanded'],
  ['- a\n', 'f.yaml:1: must be a map, not a list.'],
  ['nodes: { a: { serverType: 1.10 } }', 'must be text, not 1.1. Put it in quotes.'],
  ['PK\u0003\u0004\0\0', 'f.yaml is not a text file'],
])('%j is refused', (text, message) => expect(() => parse(text)).toThrow(message));

test('a token in the wrong place is not repeated', () => {
  expect(() => parse(`nodes: ${'s'.repeat(64)}`)).toThrow(/nodes: must be a map, not long text\.$/);
});
