import { expect, test } from 'vitest';
import { readConfiguration } from '../../../model/hcl/configuration.js';
import { describeEdits } from '../../../model/hcl/edit.js';
import { expansionEdits, poolEdits } from '../../../model/hcl/kube-hetzner.js';

const VERSION_2 = { k3s_global_kubelet_args: {}, enable_longhorn: {} };
const VERSION_3 = { global_kubelet_args: {}, enable_longhorn: {} };
const PLACES = { configurationFiles: [], variableFiles: [], flags: [], environment: [] };

interface Case {
  pool?: object;
  inputs?: object;
  list?: 'agents' | 'control_planes';
  /** Each node's wanted type; all are cax11 now. */
  types?: string[];
  /** Gives the pools through a variable of the root module. */
  variable?: { sensitive?: boolean };
}

function advice(
  { pool, inputs = VERSION_3, list = 'agents', types = ['cax21', 'cax11'], variable }: Case,
  edits = poolEdits,
) {
  const value = [{ name: 'other' }, { name: 'big-pool', server_type: 'cax11', ...pool }];
  const expression = variable ? { references: ['var.pools'] } : { constant_value: value };
  const expressions = { [list === 'agents' ? 'agent_nodepools' : 'control_plane_nodepools']: expression };
  const root = {
    module_calls: { k: { expressions, module: { variables: inputs } } },
    variables: { pools: variable ?? {} },
  };
  const wishes = types.map((wanted, key) => ({
    address: `module.k.module.${list}["1-${key}-big-pool"].hcloud_server.server`,
    configured: 'cax11',
    wanted,
  }));
  return describeEdits(edits(wishes, readConfiguration(root, { pools: { value } }), PLACES));
}

test('the map keeps names, and repeats what its defaults would override and nothing else', () => {
  const pool = { kubelet_args: ['max-pods=200'], selinux: false, swap_size: null, extra_runcmd: ['echo SECRET'] };
  expect(advice({ pool })).toBe(`# In pool "big-pool" of agent_nodepools (module "k"), in place of count:
nodes = {
  "0" = {
    server_type               = "cax21"
    append_index_to_node_name = false
    kubelet_args              = ["max-pods=200"]
    selinux                   = false
  }
  "1" = {
    append_index_to_node_name = false
    kubelet_args              = ["max-pods=200"]
    selinux                   = false
  }
}`);
});

test('on 2.x each node repeats the Longhorn path and the placement group', () => {
  const text = advice({ inputs: VERSION_2, pool: { placement_group_compat_idx: 1 } });
  expect(text.match(/longhorn_mount_path += "\/var\/longhorn"/g)).toHaveLength(2);
  expect(text.match(/placement_group_compat_idx = 1/g)).toHaveLength(2);
});

test('on 3.x the eleventh node keeps the placement group that count gave it', () => {
  const text = advice({ types: Array(11).fill('cax11'), pool: { placement_group_index: 2 } }, expansionEdits);
  expect(text.match(/placement_group_index/g)).toHaveLength(1);
  expect(text).toMatch(/"10" = \{[^}]*placement_group_index += 3/);
});

test('control planes get a map only on 3.x, where their names have no index', () => {
  expect(advice({ list: 'control_planes' })).toContain('  "0" = {\n    server_type = "cax21"\n  }\n  "1" = {}\n}');
  const old = { list: 'control_planes', inputs: VERSION_2 } as const;
  expect(advice(old)).toMatch(/changes all 2\..*\nserver_type = "cax21"$/);
  expect(() => advice(old, expansionEdits)).toThrow('Before kube-hetzner 3.0');
});

test('of a map that exists, only the lines that change are printed', () => {
  const pool = { nodes: { 0: { extra_runcmd: ['SECRET'] }, 1: { server_type: 'cax11' } } };
  const lines = (types: string[]) => advice({ pool, types }).split('\n').slice(1);
  const entry = (key: number) => [`# in the entry "${key}" of its nodes map`, 'server_type = "cax21"'];
  expect(lines(['cax21', 'cax11'])).toEqual(entry(0));
  expect(lines(['cax21', 'cax21'])).toEqual(['server_type = "cax21"', ...entry(1)]);
  expect(advice({ pool }, expansionEdits)).toBe('');
});

test("a variable's pools are read, unless it is sensitive", () => {
  const pool = { kubelet_args: ['SECRET'] };
  expect(advice({ pool, variable: {} })).toContain('["SECRET"]');
  const text = advice({ pool, variable: { sensitive: true } });
  expect(text).not.toContain('SECRET');
  expect(text).toContain('On every node, repeat any kubelet_args');
});
