import { describe, expect, test } from 'vitest';
import { parseCluster } from '../../../model/cluster/config.js';
import { changeNodes, configAfter, nextEntry, type NodesChange } from '../../../model/cluster/membership.js';
import { clusterYaml, workers } from '../../support/cluster-yaml.js';

const file = (pool: string, top = '') => `version: 1
name: prod
location: nbg1 # near us${top}

# The servers.
pools:
  cp: { role: control-plane, serverType: cax11, count: 1 }
  web:
    role: worker
    ${pool}
# The end.
`;
const add = (key: string, entry = {}, pool = 'web'): NodesChange => ({ kind: 'add', pool, key, entry });
const remove = (key: string, pool = 'web'): NodesChange => ({ kind: 'remove', pool, key });
const OLD = 'serverType: cax11 # cheap\n    ';
const NEW = 'serverType: cx33 # cheap\n    ';
const CX33 = { serverType: 'cx33' };

describe('changeNodes', () => {
  test.each<[string, string, NodesChange, string]>([
    ['a count grows', `${OLD}count: 2 # two`, add('2'), `${OLD}count: 3 # two`],
    ['a count shrinks to nothing', `${OLD}count: 1`, remove('0'), `${OLD}count: 0`],
    [
      'an entry makes a map',
      `${OLD}count: 1 # one`,
      add('1', CX33),
      `${OLD}nodes: # one\n      "0": {}\n      "1": { serverType: cx33 }`,
    ],
    ['a gap makes a map', `${OLD}count: 2`, remove('0'), `${OLD}nodes:\n      "1": {}`],
    [
      'an empty count gains an entry',
      `${OLD}count: 0 # none`,
      add('0', CX33),
      `${OLD}nodes: # none\n      "0": { serverType: cx33 }`,
    ],
    [
      'the last entry goes',
      `${OLD}nodes: # all\n      a: # first\n        backups: true`,
      remove('a'),
      `${OLD}nodes: {} # all`,
    ],
    [
      'an entry follows a bare key',
      `${OLD}nodes:\n      a: # first`,
      add('0'),
      `${OLD}nodes:\n      a: # first\n      "0": {}`,
    ],
    [
      'an entry is spelt out like the others',
      `${OLD}nodes:\n      a:\n        backups: true # yes`,
      add('0', { labels: { on: 'true' } }),
      `${OLD}nodes:\n      a:\n        backups: true # yes\n      "0":\n        labels:\n          on: "true"`,
    ],
    ['a map on one line grows', `${OLD}nodes: { a: {} }`, add('0'), `${OLD}nodes: { a: {}, "0": {} }`],
    ['a map on one line shrinks', `${OLD}nodes: { a: {}, b: {} }`, remove('b'), `${OLD}nodes: { a: {} }`],
    [
      'a type that all have moves up',
      `${OLD}nodes:\n      a: {}\n      b: { serverType: cx33, backups: true }\n      c:\n        serverType: cx33 # why`,
      remove('a'),
      `${NEW}nodes:\n      b: { backups: true }\n      c: {}\n        # why`,
    ],
  ])('%s', (_, before, change, after) => {
    for (const newline of ['\n', '\r\n']) {
      const [from, to] = [before, after].map((pool) => file(pool).replaceAll('\n', newline)) as [string, string];
      expect(changeNodes(from, change)).toBe(to);
      expect(changeNodes(to, change)).toBe(to);
      expect(configAfter(parseCluster(from), change)).toEqual(parseCluster(to));
    }
  });

  test('nodes that two pools share through an alias are left to the operator', () => {
    const text = file(`${OLD}nodes: &all\n      a: {}\n  db: { role: worker, serverType: cax11, nodes: *all }`);
    expect(() => changeNodes(text, add('0', CX33))).toThrow('add "0": { serverType: cx33 } to pools.web.nodes by hand');
  });

  test('a key that another type has, and an entry that clashes, are refused', () => {
    const text = file(`${OLD}count: 1`);
    expect(() => changeNodes(text, add('0', CX33))).toThrow('that key is taken, by a node of type cax11');
    expect(() => changeNodes(text, add('1', { name: 'prod-web-0' }))).toThrow('has the name prod-web-0, as web/0 does');
  });
});

describe('the bootstrap role', () => {
  test('it is named before its node can go', () => {
    const two = changeNodes(file(`${OLD}count: 1`), add('1', {}, 'cp'));
    expect(() => changeNodes(two, remove('0', 'cp'))).toThrow('it is the bootstrap node');
    expect(() => changeNodes(two, { kind: 'bootstrap', to: 'web/0' })).toThrow('it is not a control plane');
    const moved = changeNodes(two, { kind: 'bootstrap', to: 'cp/1' });
    expect(moved).toBe(two.replace('# near us', '# near us\nbootstrapNode: cp/1'));
    expect(parseCluster(changeNodes(moved, remove('0', 'cp'))).pools.cp?.nodes).toEqual({ 1: {} });
  });

  test('it stays where it is when a second pool gets a control plane', () => {
    const text = file(`${OLD}count: 1\n  big: { role: control-plane, serverType: cx33, count: 0 }`);
    expect(parseCluster(changeNodes(text, add('0', {}, 'big'))).bootstrapNode).toBe('cp/0');
  });

  test('when it leaves an adopted server, the file records that the cluster was founded elsewhere', () => {
    const nodes = '{ "0": { adoptedId: 7, privateIp: 10.0.0.2 }, "1": { privateIp: 10.0.0.3 } }';
    const text = file(`${OLD}count: 0`, '\nnetwork:\n  id: 5').replace('count: 1', `nodes: ${nodes}`);
    const moved = changeNodes(text, { kind: 'bootstrap', to: 'cp/1' });
    expect(moved).toBe(text.replace('id: 5', 'id: 5\nbootstrapNode: cp/1\nfoundedElsewhere: true'));
  });
});

describe('nextEntry', () => {
  const config = (nodes: object, top = {}) =>
    parseCluster(
      clusterYaml(
        {
          'worker-nbg1': undefined,
          'control-plane': undefined,
          cp: { role: 'control-plane', serverType: 'cax11', nodes: { 0: { privateIp: '10.0.0.2' } } },
          web: workers({ nodes }),
        },
        top,
      ),
    );

  test("inherits a node's own settings, but not what identifies it", () => {
    const own = { name: 'old', privateIp: '10.0.9.9', serverType: 'cax21', backups: true };
    const cluster = config({ 0: own, 4: {} });
    expect(nextEntry(cluster, 'web', { like: '0' })).toEqual({
      key: '5',
      entry: { serverType: 'cax21', backups: true },
    });
    expect(nextEntry(cluster, 'web', { like: '0', type: 'cax11' }).entry).toEqual({ backups: true });
  });

  test('skips keys that are avoided or whose name is taken, and starts again after the highest', () => {
    expect(nextEntry(config({ 0: { name: 'prod-web-1' } }), 'web', { avoidKeys: ['2'] }).key).toBe('3');
    expect(nextEntry(config({ 0: {}, 244: {} }), 'web', {}).key).toBe('1');
  });

  test("in an existing network, takes the free address after its siblings'", () => {
    const cluster = config({ a: { privateIp: '10.0.3.7' }, b: { privateIp: '10.0.3.5' } }, { network: { id: 5 } });
    expect(nextEntry(cluster, 'web', { takenIps: ['10.0.3.8'] })).toEqual({
      key: '0',
      entry: { privateIp: '10.0.3.9' },
    });
  });
});
