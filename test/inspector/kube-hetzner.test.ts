import { expect, test } from 'vitest';
import { configWriters, readPlan } from '../../inspector/index.js';
import { entry, judge, planOf, rules, server, type Json } from '../support/plans.js';

const REPLACE = ['delete', 'create'];
const agent = (key: string) => `module.k.module.agents["${key}"]`;
// An agent and a control plane can share a key.
const CONTROL_PLANE = 'module.k.module.control_planes["0-0-a"]';

const node = (host: string, id: string, after?: Json) =>
  server(`${host}.hcloud_server.server`, [after ? 'update' : 'no-op'], { id, name: `node-${id}` }, after);
const cluster = (after: Json, ...others: Json[]) =>
  planOf(node(CONTROL_PLANE, '1', after), node(agent('0-0-a'), '2'), ...others);
const writer = (address: string, after: Json = {}) =>
  entry(`module.k.${address}["0-0-a"]`, REPLACE, {
    before: { triggers_replace: { config: 'old', encryption: 'same' } },
    after: { triggers_replace: { config: 'new', encryption: 'same', ...after } },
  });

const RESIZE = { server_type: 'cax21' };
const OWN = writer('terraform_data.control_plane_config');
const AGENTS = writer('terraform_data.agent_config');

test('each config writer is joined to its server', () => {
  const plan = cluster(undefined, OWN, AGENTS, entry(`${agent('0-0-a')}.null_resource.kubelet_config[0]`, ['no-op']));
  expect(configWriters(readPlan(JSON.stringify(plan)))).toMatchObject([
    { serverId: 1, role: 'control-plane', action: 'replace', serverAddress: `${CONTROL_PLANE}.hcloud_server.server` },
    { serverId: 2, role: 'worker', file: 'config.yaml' },
    { serverId: 2, action: 'no-op', file: 'kubelet-config.yaml' },
  ]);
});

test("a resize may rerun its own node's 3.x writer", () => {
  expect(judge(cluster(RESIZE, OWN))).toMatchObject({ passed: true, findings: [{ rule: 'k3s-restart' }] });
});

test.each([
  ["another node's writer", AGENTS],
  ['a 2.18 writer, which never follows a type', writer('null_resource.control_plane_config')],
  ['a writer whose other triggers change', writer('terraform_data.control_plane_config', { encryption: 'new' })],
  ['the installer', writer('terraform_data.control_planes')],
])('a resize may not rerun %s', (_, other) => {
  expect(rules(judge(cluster(RESIZE, other)))).toEqual(['runs-commands']);
});

test('its two local files may be written, unless they run commands', () => {
  const plan = cluster(RESIZE, entry('module.k.local_sensitive_file.kubeconfig[0]', ['create']));
  expect(judge(plan).passed).toBe(true);
  const block = { address: 'local_sensitive_file.kubeconfig', mode: 'managed', provisioners: [{ type: 'local-exec' }] };
  plan.configuration = { root_module: { module_calls: { k: { module: { resources: [block] } } } } };
  expect(rules(judge(plan))).toEqual(['unexpected-change']);
});

test('a kubelet plan reruns writers and does nothing else', () => {
  const kubelet = (plan: Json, named?: string) => judge(plan, { expect: 'kubelet', node: named });
  expect(kubelet(cluster(undefined, OWN, AGENTS))).toMatchObject({
    passed: true,
    findings: [{ message: expect.stringContaining('on 2 nodes at once (1 control plane)') }],
  });
  expect(kubelet({ ...cluster(undefined, OWN), complete: false }, 'node-1').passed).toBe(true);
  expect(rules(kubelet(cluster(undefined, OWN), 'node-2'))).toEqual(['wrong-node']);
  expect(rules(kubelet(cluster(undefined)))).toEqual(['no-config-writer']);
  expect(rules(kubelet(cluster(RESIZE, OWN)))).toEqual(['unexpected-resize']);
  expect(rules(kubelet(cluster(undefined, OWN, writer('terraform_data.agents'))))).toEqual(['runs-commands']);
});

test.each([
  ['pool-shifted', '1-0-a', '# a: position 0 of its list (from 0), not 1'],
  ['keys-changed', '0-3-a', '"0" = { append_index_to_node_name = false } # not "3"'],
])('%s is explained', (rule, key, fix) => {
  const plan = planOf(
    server(`${agent('0-0-a')}.hcloud_server.server`, ['delete']),
    server(`${agent(key)}.hcloud_server.server`, ['create'], { name: undefined }),
  );
  expect(judge(plan, { expect: 'auto' }).findings).toContainEqual(expect.objectContaining({ rule, fix }));
});

test('a map that renames its nodes is refused and explained, even as a routine change', () => {
  const suffix = entry(`${agent('0-0-a')}.random_string.server`, REPLACE, {
    before: { keepers: { name: 'k3s-a' } },
    after: { keepers: { name: 'k3s-a-0' } },
  });
  const verdict = judge(planOf(node(agent('0-0-a'), '2', { name: 'other' }), suffix, AGENTS), { expect: 'auto' });
  expect(rules(verdict)).toEqual(['server-disrupted']);
  expect(verdict.findings.find(({ rule }) => rule === 'map-renames')?.fix).toBe(
    'nodes = {\n  "0" = { append_index_to_node_name = false }\n}',
  );
});
