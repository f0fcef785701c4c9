import { describe, expect, test } from 'vitest';
import { expandPool, setKeepDisk, setServerType } from '../../../model/cluster/edit.js';
import { clusterYaml } from '../../support/cluster-yaml.js';

const HEAD = `version: 1 # schema
name: prod
location: nbg1
pools:
  cp: {role: control-plane,   serverType: &small cax11, count: 1}
`;
const BLOCK = `${HEAD}  w:\n    role: worker\n    serverType: cax11\n`;
const setNode = (text: string) => setServerType(text, { pool: 'w', key: '1' }, 'cax21');

describe.each([
  ['LF', '\n'],
  ['CRLF', '\r\n'],
])('with %s line ends', (_, newline) => {
  const ends = (text: string) => text.replaceAll('\n', newline);

  test.each([
    ['an empty map', '1: {} # one\n', '1: { serverType: cax21 } # one\n'],
    ['a quoted key', '"1": { }\n', '"1": { serverType: cax21 }\n'],
    ['nothing', '1:\n      2:\n', '1: { serverType: cax21 }\n      2:\n'],
    ['only a comment', '1: # one\n      2: {}\n', '1: { serverType: cax21 } # one\n      2: {}\n'],
    ['a null', '1: ~', '1: { serverType: cax21 }'],
    ['a flow map', '1: { keepDisk: true }\n', '1: { serverType: cax21, keepDisk: true }\n'],
    ['a quoted type', "1: { serverType: 'cax31' }\n", "1: { serverType: 'cax21' }\n"],
    ['an aliased type', '1: { serverType: *small }\n', '1: { serverType: cax21 }\n'],
    [
      'an alias',
      '0: &n { keepDisk: true }\n      1: *n\n',
      '0: &n { keepDisk: true }\n      1: { <<: *n, serverType: cax21 }\n',
    ],
    [
      'a block map',
      '1: # one\n         # why\n         keepDisk: true\n',
      '1: # one\n         serverType: cax21\n         # why\n         keepDisk: true\n',
    ],
  ])('a node that has %s gets its type', (_, before, after) => {
    const file = (nodes: string) => ends(`${BLOCK}    nodes:\n      ${nodes}`);
    expect(setNode(file(before))).toBe(file(after));
  });

  test('a count becomes a map when one node must differ, and its comments stay', () => {
    expect(setNode(ends(`${BLOCK}    count: 2 # two\n    # end\n`))).toBe(
      ends(`${BLOCK}    nodes: # two\n      "0": {}\n      "1": { serverType: cax21 }\n    # end\n`),
    );
  });

  test("the map follows the file's indentation, also on a last line with no end", () => {
    const pool = `${HEAD}  w:\n      role: worker\n      serverType: cax11\n`;
    expect(expandPool(ends(`${pool}      count: 1`), 'w')).toBe(ends(`${pool}      nodes:\n          "0": {}`));
  });
});

test('a pool in flow style stays on its line', () => {
  expect(setNode(`${HEAD}  w: { role: worker, count: 2, serverType: cax11 }\n`)).toBe(
    `${HEAD}  w: { role: worker, nodes: { "0": {}, "1": { serverType: cax21 } }, serverType: cax11 }\n`,
  );
});

test('a count of zero becomes an empty map', () => {
  expect(expandPool(`${BLOCK}    count: 0\n`, 'w')).toBe(`${BLOCK}    nodes: {}\n`);
});

test("a pool's only node takes the pool's line", () => {
  expect(setServerType(clusterYaml(), { pool: 'control-plane', key: '0' }, 'cax21')).toBe(
    clusterYaml().replace('cax11', 'cax21'),
  );
});

test('a type that is set already changes nothing, and expands nothing', () => {
  expect(setServerType(clusterYaml(), { pool: 'worker-nbg1', key: '1' }, 'cax11')).toBe(clusterYaml());
});

test('a pool that merges its type gets one of its own', () => {
  const text = `${HEAD}  a: &base { role: worker, serverType: cax11, count: 2 }\n  w:\n    <<: *base\n`;
  expect(setServerType(text, { pool: 'w' }, 'cax21')).toBe(text.replace('  w:\n', '  w:\n    serverType: cax21\n'));
});

test.each([
  ['a type', `${HEAD}  w: { role: worker, serverType: *small, count: 1 }`, { pool: 'cp' }],
  ['a node', `${BLOCK}    nodes: { 0: &n { keepDisk: true }, 1: *n }`, { pool: 'w', key: '0' }],
  ['a count', `${BLOCK}    count: &n 2\n  x: { role: worker, serverType: cax11, count: *n }`, { pool: 'w', key: '0' }],
  ['a pool', `${HEAD}  a: &p { role: worker, serverType: cax11, count: 2 }\n  w: *p`, { pool: 'w', key: '0' }],
])('%s that is shared through an anchor is refused', (_, text, target) => {
  expect(() => setServerType(text, target, 'cax21')).toThrow(/shared through an anchor.*was not changed.*by hand/);
});

test('an unknown pool or key is named', () => {
  expect(() => expandPool(clusterYaml(), 'worker')).toThrow('no pool "worker". Did you mean "worker-nbg1"?');
  expect(() => setServerType(clusterYaml(), { pool: 'worker-nbg1', key: '3' }, 'cax21')).toThrow('has no node "3"');
});

test('keepDisk is set for the one node, unless its pool has it', () => {
  const target = { pool: 'w', key: '1' };
  expect(setKeepDisk(setNode(`${BLOCK}    count: 2\n`), target)).toMatch(/"0": \{\}\n +"1": \{.*keepDisk: true/);
  const kept = `${BLOCK}    keepDisk: true\n    count: 2\n`;
  expect(setKeepDisk(kept, target)).toBe(kept);
});

test.each([
  ['a count', '    count: 4\n'],
  [
    'block maps',
    '    nodes:\n      "3":\n        keepDisk: true\n      "1":\n      "0": { serverType: cax21 }\n      "2": {}\n',
  ],
  ['one line', `    nodes: { "0": {}, "1": { serverType: 'cax31' }, "2": {}, "3": { keepDisk: true } }\n`],
])('several nodes in %s are edited as they would be one by one', (_, nodes) => {
  const keys = ['1', '3', '0'];
  const oneByOne = keys.reduce((text, key) => setServerType(text, { pool: 'w', key }, 'cax21'), BLOCK + nodes);
  expect(oneByOne.match(/cax21/g)).toHaveLength(3);
  expect(setServerType(BLOCK + nodes, { pool: 'w', keys }, 'cax21')).toBe(oneByOne);
});
