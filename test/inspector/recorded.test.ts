import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { describe, expect, test } from 'vitest';
import { EXPECTATIONS, inspectPlan, readPlan, RULE_IDS, type InspectOptions } from '../../inspector/index.js';
import { verdictAsText } from '../../scripts/cli/output/verdict/text.js';
import { ROOT } from '../support/command.js';
import { hasOutsidePlans, OUTSIDE_PLANS, OWN_PLANS } from '../support/plans.js';

const read = (...path: string[]) => readPlan(readFileSync(join(...path)));

function expectedRows(directory: string) {
  const [, ...lines] = readFileSync(join(directory, 'expected.tsv'), 'utf8').trim().split('\n');
  return lines.map((line) => {
    const [file, args, exit, why] = line.split('\t') as [string, string, string, string];
    const text = { type: 'string' } as const;
    const { values } = parseArgs({ args: args.split(' '), options: { expect: text, node: text, to: text } });
    return { file, why, passes: exit === '0', options: values as InspectOptions };
  });
}

describe.each(['hcloud', 'cdktf'])('recorded plans: %s', (source) => {
  test.each(expectedRows(join(OWN_PLANS, source)))('$file: $why', ({ file, options, passes }) => {
    expect(inspectPlan(read(OWN_PLANS, source, file), options).passed).toBe(passes);
  });
});

describe.skipIf(!hasOutsidePlans)("other people's plans", () => {
  test("each of kube-hetzner's gets its verdict", () => {
    const directory = join(OUTSIDE_PLANS, 'kube-hetzner');
    for (const { file, options, passes } of expectedRows(directory)) {
      expect(inspectPlan(read(directory, file), options).passed, file).toBe(passes);
    }
  });

  test.each([
    ['count-to-map-renames', 'no-op', '"2" = { append_index_to_node_name = false }'],
    ['map-keys-from-one', 'no-op', '"0" = { append_index_to_node_name = false } # not "3"'],
    ['reverted-server-still-off', 'no-op', 'is off, and Terraform will not start it'],
    ['v3-resize-control-plane', 'resize', 'k3s restarts on 1 node (1 control plane)'],
    ['kubelet-all', 'kubelet', 'k3s restarts on 4 nodes at once'],
    ['kubelet-targeted', 'kubelet', 'the plan is partial'],
    ['taint-looks-like-kubelet', 'kubelet', 'only a hash'],
  ] as const)('%s is explained', (name, expectation, words) => {
    const plan = read(OUTSIDE_PLANS, 'kube-hetzner', `${name}.json`);
    expect(verdictAsText(inspectPlan(plan, { expect: expectation }))).toContain(words);
  });

  test('every public plan is read, and none passes as a resize', () => {
    const files = readdirSync(join(OUTSIDE_PLANS, 'public')).filter((name) => name.endsWith('.json'));
    expect(files.length).toBeGreaterThan(50);
    for (const file of files) {
      const plan = read(OUTSIDE_PLANS, 'public', file);
      const passes = EXPECTATIONS.filter((expectation) => inspectPlan(plan, { expect: expectation }).passed);
      expect(passes, file).not.toContain('resize');
      expect(plan.unknownKeys, file).toEqual([]);
    }
  });
});

test('docs/rules.md has one row for each rule, and no other', () => {
  const page = readFileSync(join(ROOT, 'docs/rules.md'), 'utf8');
  const section = page.slice(page.indexOf('\n## Rules'), page.indexOf('\n## Waivers'));
  const documented = [...section.matchAll(/^\| `([a-z0-9-]+)` +\|/gm)].map(([, id]) => id);
  expect(documented.sort()).toEqual([...RULE_IDS].sort());
});
