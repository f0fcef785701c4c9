import { expect, test } from 'vitest';
import { MAX_PLAN_BYTES, readPlan, UsageError } from '../../inspector/index.js';
import { encodeText } from '../../model/util/decode.js';
import { entry, judge, planOf, recorded } from '../support/plans.js';

const json = JSON.stringify;
const PLAN = json(recorded('hcloud/resize-one'));
const SECRET = 'K10-example-join-token-do-not-print';
const EVENT = json({ '@level': 'info', '@message': SECRET, type: 'version' });
const COLOURED = `\u001b[32m+\u001b[0m a = "${SECRET}"\n`.repeat(300);

function problemWith(input: string | Uint8Array): string {
  try {
    readPlan(input);
  } catch (error) {
    if (error instanceof UsageError) return error.message;
    throw error;
  }
  return 'it was read';
}

test.each([
  ['empty', ' \r\n'],
  ['cut off', PLAN.slice(0, 5000)],
  ['cut off', PLAN.slice(0, PLAN.indexOf(SECRET) + SECRET.length)],
  ['several plans', `${PLAN}\n${PLAN}\n`],
  ['several plans', `[${PLAN},${PLAN}]`],
  ['event stream', EVENT],
  ['event stream', `${EVENT}\n${EVENT}\n`],
  ['state file', json({ version: 4, serial: 1, lineage: SECRET })],
  ['the state', json({ format_version: '1.0', values: { a: SECRET } })],
  ['the state', json({ format_version: '1.0' })],
  ['validate -json', json({ format_version: '1.0', valid: true })],
  ['provider schema', json({ format_version: '1.0', provider_schemas: {} })],
  ['redacted', json({ plan_format_version: '1.2', resource_changes: [] })],
  ['cdk.tf.json', json({ '//': {}, provider: { hcloud: [{ token: SECRET }] } })],
  ['configuration', `provider "hcloud" {\n  token = "${SECRET}"\n}\n`],
  ['as text', `OpenTofu will perform the following actions:\n${COLOURED}`],
  ['as text', '\nNo changes. Your infrastructure matches the configuration.\n'],
  ['as text', 'prod  \u001b[1mPlan:\u001b[0m 0 to add, 1 to change, 0 to destroy.\n'],
  ['wrapper', `[command]/tmp/terraform-bin show -json tfplan\n${PLAN}\n`],
  ['wrapper', `${PLAN}\n::debug::stdout: ${PLAN}\n`],
  ['Terragrunt', `18:44:26.066 STDOUT tofu: ${PLAN}\n`],
  ['Terragrunt', `\u001b[0;90m18:44:26.066\u001b[0m \u001b[0;32mINFO  \u001b[0m Downloading\n${PLAN}\n`],
  ['mixed into', `Warning: something\n${PLAN}`],
  ['it was edited', PLAN.replace('}', ',}')],
  ['binary plan', `PK\u0003\u0004${SECRET}`],
  ['not JSON', SECRET],
  ['not a plan', 'null'],
  ['not a plan', '{}'],
  ['damaged', json({ ...planOf(), resource_changes: {} })],
  ['damaged', json(planOf({ address: SECRET }))],
  ['damaged', json(planOf(entry('a_b.c', 'delete' as never)))],
  ['damaged', json({ ...planOf(), errored: 'true' })],
])('input is named as "%s", with the right command and none of its content (%#)', (name, input) => {
  const problem = problemWith(input);
  expect(problem).toContain(name);
  expect(problem).toContain('show -json');
  expect(problem).not.toContain(SECRET);
});

test('a later major format is not guessed at', () => {
  expect(problemWith(json({ ...planOf(), format_version: '2.0' }))).toContain('format_version');
});

test.each(['utf-8-bom', 'utf-16le-bom', 'utf-16be-bom', 'utf-16le'] as const)(
  '%s with CRLF changes nothing',
  (encoding) => {
    const windows = `${json(JSON.parse(PLAN), null, 2)}\n`.replaceAll('\n', '\r\n');
    expect(readPlan(encodeText(windows, encoding))).toEqual(readPlan(PLAN));
  },
);

test('a disk size written as text still counts', () => {
  const asText = PLAN.replaceAll('"primary_disk_size":40', '"primary_disk_size":"160"');
  expect(judge(JSON.parse(asText)).findings).toMatchObject([{ rule: 'disk-too-small' }]);
});

test('too much depth or size is refused, but brackets in a string are only text', () => {
  expect(problemWith('['.repeat(1e6))).toContain('more than 200 levels');
  expect(problemWith('{"a":'.repeat(1e5))).toContain('more than 200 levels');
  expect(problemWith(new Uint8Array(MAX_PLAN_BYTES + 1))).toContain('over 256 MiB');
  const variables = { a: { value: '\\"{['.repeat(500) }, b: { value: '\\' }, c: { value: '['.repeat(500) } };
  expect(judge({ ...JSON.parse(PLAN), variables }).passed).toBe(true);
});
