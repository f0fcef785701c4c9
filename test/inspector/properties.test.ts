import fc from 'fast-check';
import { expect, test } from 'vitest';
import { EXPECTATIONS, inspectPlan, readPlan, UsageError, type Verdict } from '../../inspector/index.js';
import { verdictAsAnnotations } from '../../scripts/cli/output/verdict/github.js';
import { verdictAsJson } from '../../scripts/cli/output/verdict/json.js';
import { verdictAsMarkdown } from '../../scripts/cli/output/verdict/markdown.js';
import { verdictAsText } from '../../scripts/cli/output/verdict/text.js';
import { entry, judge, recorded, type Json } from '../support/plans.js';

const RUNS = { seed: 20260815, numRuns: 400 };
const SAFE = [
  ['hcloud/resize-one', 'resize'],
  ['hcloud/resize-one-terraform', 'auto'],
  ['hcloud/resize-while-off', 'resize'],
  ['hcloud/resize-keeping-disk', 'resize'],
  ['cdktf/resize-one', 'resize'],
  ['hcloud/no-op', 'no-op'],
  ['hcloud/count-to-map-moved', 'no-op'],
] as const;
const UNSAFE = ['resize-two', 'drift-reverted', 'resize-arm-to-x86', 'resize-and-replace', 'count-to-map-unmoved'];

const serversIn = (plan: Json): Json[] => plan.resource_changes.filter(({ type }: Json) => type === 'hcloud_server');
const pick = <Item>(items: Item[], number: number) => items[number % items.length]!;
const safe = fc.constantFrom(...SAFE);
const anyPlan = fc.constantFrom(...SAFE.map(([name]) => name), ...UNSAFE.map((name) => `hcloud/${name}`));
const ATTRIBUTES = Object.keys(serversIn(recorded('hcloud/no-op'))[0].change.before);

const verb = fc.constantFrom('no-op', 'read', 'create', 'update', 'delete', 'forget', 'open', 'reboot');
const type = fc.constantFrom(
  'hcloud_server',
  'hcloud_volume',
  'hcloud_volume_attachment',
  'null_resource',
  'local_file',
  'a_b',
);

const everyFormat = (verdict: Verdict) =>
  [verdictAsText, verdictAsJson, verdictAsMarkdown, verdictAsAnnotations].map((format) => format(verdict)).join('\n');

test.each(SAFE)('%s is safe to begin with', (name, expectation) => {
  expect(judge(recorded(name), { expect: expectation }).passed).toBe(true);
});

test('no added change passes', () => {
  const actions = fc.array(verb, { maxLength: 2 }).filter((list) => list.join() !== 'no-op');
  const module = fc.constantFrom('', 'module.a.', 'module.k.module.agents["0-0-a"].');
  const name = fc.constantFrom('extra', 'server', 'agent_config["0-0-a"]', 'kubelet_config[0]');
  const property = fc.property(
    safe,
    module,
    type,
    name,
    actions,
    fc.nat(),
    ([file, expectation], module, type, name, actions, at) => {
      const plan = recorded(file);
      const { before, after } = pick(serversIn(plan), at).change;
      const added = entry(`${module}${type}.${name}`, actions, { before, after });
      plan.resource_changes.splice(at % plan.resource_changes.length, 0, added);
      expect(judge(plan, { expect: expectation }).passed).toBe(false);
    },
  );
  fc.assert(property, RUNS);
});

test('no altered or unknown attribute of any server passes', () => {
  const attribute = fc.constantFrom(...ATTRIBUTES, 'novelty');
  const value = fc.oneof(fc.jsonValue({ maxDepth: 2 }), fc.constant('unknown'));
  const isZero = (found: unknown) => ['null', '""', '0', 'false', '[]', '{}'].includes(JSON.stringify(found ?? null));
  const property = fc.property(safe, fc.nat(), attribute, value, ([file, expectation], at, attribute, value) => {
    const plan = recorded(file);
    const { change } = pick(serversIn(plan), at);
    const old = change.before[attribute];
    const isTheResize = change.actions[0] === 'update' && ['server_type', 'keep_disk'].includes(attribute);
    const isSame = JSON.stringify(old) === JSON.stringify(value) || (isZero(old) && isZero(value));
    fc.pre(value === 'unknown' || !(isTheResize || isSame));
    if (value === 'unknown') change.after_unknown = { [attribute]: true };
    else change.after[attribute] = value;
    expect(judge(plan, { expect: expectation }).passed).toBe(false);
  });
  fc.assert(property, RUNS);
});

test('a secret appears in no format: in a marked attribute, or unmarked in any that is not printed', () => {
  const secret = fc.stringMatching(/^[a-zA-Z]{12}$/).map((letters) => `zq${letters}`);
  const side = fc.constantFrom('before', 'after');
  const attribute = fc.oneof(fc.constantFrom(...ATTRIBUTES), fc.constantFrom('name', 'server_type', 'status'));
  const expectation = fc.constantFrom(...EXPECTATIONS);
  const property = fc.property(
    anyPlan,
    secret,
    side,
    attribute,
    expectation,
    (file, secret, side, attribute, expectation) => {
      const plan = recorded(file);
      const printed = ['name', 'server_type', 'status', 'primary_disk_size'].includes(attribute);
      for (const { change } of [...plan.resource_changes, ...(plan.resource_drift ?? [])]) {
        if (change[side]) change[side][attribute] = secret;
        if (printed) change[`${side}_sensitive`] = { [attribute]: true };
      }
      plan.variables = { token: { value: secret } };
      plan.checks = [{ status: 'fail', instances: [{ problems: [{ message: secret }] }] }];
      plan.novelty = secret;
      plan.resource_changes[0].change.importing = { id: secret };
      const output = everyFormat(judge(plan, { expect: expectation, to: 'cax41' }));
      expect(output.toLowerCase()).not.toContain(secret.toLowerCase());
    },
  );
  fc.assert(property, RUNS);
});

test('any value in any place gives a verdict or a usage error, never a crash', () => {
  const path = fc.array(fc.nat(), { minLength: 1, maxLength: 5 });
  const section = fc.constantFrom('resource_changes', 'resource_changes', 'prior_state', 'configuration');
  const property = fc.property(anyPlan, section, path, fc.jsonValue({ maxDepth: 2 }), (file, section, path, value) => {
    const plan = recorded(file);
    let [parent, key]: [Json, string] = [plan, section];
    for (const step of path) {
      const child = parent[key];
      if (typeof child !== 'object' || child === null || Object.keys(child).length === 0) break;
      [parent, key] = [child, pick(Object.keys(child), step)];
    }
    parent[key] = value;
    try {
      const read = readPlan(JSON.stringify(plan));
      for (const expectation of EXPECTATIONS) everyFormat(inspectPlan(read, { expect: expectation }));
    } catch (error) {
      expect(error).toBeInstanceOf(UsageError);
    }
  });
  fc.assert(property, RUNS);
});
