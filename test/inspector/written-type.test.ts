import { expect, test } from 'vitest';
import { type Json, judge, planOf, rules, server } from '../support/plans.js';

const block = (server_type: Json) => ({
  resources: [{ address: 'hcloud_server.a', mode: 'managed', type: 'hcloud_server', expressions: { server_type } }],
});
const refers = (...references: string[]) => ({ references });

/** The server is a cax11, and stays one. */
function verdict(root_module: Json, value: unknown, address = 'hcloud_server.a') {
  const plan = planOf(server(address, ['no-op'], { server_type: 'cax11' }));
  return judge({ ...plan, variables: { t: { value } }, configuration: { root_module } });
}

const called = { module_calls: { m: { expressions: { inner: refers('var.t') }, module: block(refers('var.inner')) } } };

test.each([
  ['a literal', verdict(block({ constant_value: 'cax21' }), null)],
  ['a variable', verdict(block(refers('var.t')), 'CAX21')],
  ['a nested input', verdict(block(refers('var.t.web.type', 'var.t.web', 'var.t')), { web: { type: 'cax21' } })],
  ["a module's input", verdict(called, 'cax21', 'module.m["x"].hcloud_server.a')],
])('the gate names ignore_changes where the plan passes over %s', (_, { findings }) => {
  expect(findings).toContainEqual(
    expect.objectContaining({ rule: 'type-ignored', message: expect.stringMatching(/says cax21.*ignore_changes/) }),
  );
});

test.each([
  ['is the same', verdict(block(refers('var.t')), 'cax11')],
  ['differs by instance', verdict(block(refers('var.t', 'count.index')), 'cax21')],
  ['is made from a size', verdict(block(refers('var.t')), 'large')],
  ['is sensitive', verdict({ ...block(refers('var.t')), variables: { t: { sensitive: true } } }, 'cax21')],
])('where the type %s, it only lists that among the causes', (_, found) => {
  expect(rules(found, 'warning')).toEqual([]);
  expect(found.findings).toMatchObject([{ rule: 'no-resize', remedy: expect.stringContaining('ignore_changes') }]);
});
