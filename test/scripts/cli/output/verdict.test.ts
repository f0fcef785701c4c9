import { expect, test } from 'vitest';
import { verdictAsAnnotations } from '../../../../scripts/cli/output/verdict/github.js';
import { verdictAsJson } from '../../../../scripts/cli/output/verdict/json.js';
import { verdictAsMarkdown } from '../../../../scripts/cli/output/verdict/markdown.js';
import { verdictAsText } from '../../../../scripts/cli/output/verdict/text.js';
import { judge, planOf, recorded, server } from '../../../support/plans.js';

const ODD = 'a|b `c` <img src=x> [l](https://example.test) @team #1 100%\n::error::x ##[error]y \u001b[2J\u202e';
const odd = judge(
  planOf(
    { ...server('hcloud_server.a', ['update'], { name: ODD }, { server_type: ODD }), address: ODD },
    { ...server('hcloud_server.b', ['delete']), address: `\`\`\`\n${ODD}` },
    server('hcloud_server.c', ['create']),
  ),
);

test.each([
  ['add', 'create', '`k3s-rescale scale` creates this server'],
  ['retire', 'delete', '`k3s-rescale scale --accept delete-server` drains this node'],
] as const)('the comment for --expect %s does not send the reader to their usual deploy', (mode, action, advice) => {
  const verdict = judge(planOf(server('hcloud_server.a', [action])), { expect: mode });
  expect(verdictAsMarkdown(verdict)).toContain(`**On merge:** ${advice}`);
});

test('the comment shows verdict, node, before and after, disk, price and what a merge does', () => {
  expect(
    verdictAsMarkdown(judge(recorded('hcloud/resize-one')))
      .split('\n')
      .filter(Boolean),
  ).toEqual([
    '### ✅ Passed: one safe in-place resize',
    '**Node** `worker-0` at `hcloud_server.worker-0`',
    '| | Before | After |',
    '| --- | --- | --- |',
    '| Type | cax11 | cax21 |',
    '| Cores | 2 | 4 |',
    '| Memory | 4 GB | 8 GB |',
    '| Disk | 40 GB | 80 GB |',
    '| Per month | 5.99 EUR | 10.49 EUR |',
    '**Disk:** grows from 40 to 80 GB, which cannot be undone.',
    '**Price:** +4.50 EUR per month (net list price of 2026-06-15, EU locations), or +6.00 if the server still has its earlier price.',
    expect.stringMatching(/^\*\*On merge:\*\* `k3s-rescale apply` takes an etcd snapshot, drains/),
  ]);
});

test('a kept disk and a lower price are shown as such', () => {
  const text = verdictAsText(judge(recorded('hcloud/resize-back-on-kept-disk')));
  expect(text).toMatch(/Disk +40 GB +40 GB/);
  expect(text).toContain('Price: -4.50 EUR');
});

test.each([verdictAsText, verdictAsMarkdown, verdictAsAnnotations, verdictAsJson])('%o prints a waiver', (format) => {
  const verdict = judge(recorded('hcloud/resize-and-network'), { allowAttributes: ['network'] });
  expect(format(verdict)).toContain('--allow-attribute network');
});

test('the fix for an accident comes before the refusals that it explains', () => {
  const text = verdictAsText(judge(recorded('hcloud/count-to-map-unmoved'), { expect: 'no-op' }));
  expect(text).toMatch(/moved \{[^]*server-destroyed/);
});

test('a remedy is given once for the findings that share it', () => {
  const text = verdictAsText(judge(recorded('cdktf/resize-pool')));
  expect(text.match(/would go down together/g)).toHaveLength(3);
  expect(text.match(/Change one node in each pull request/g)).toHaveLength(1);
});

test.each([verdictAsText, verdictAsJson])('%o lets no name act on a terminal or a CI log', (format) => {
  const output = format(odd);
  expect(output.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]|##\[/u);
  expect(output).not.toMatch(/^\s*::/m);
});

test('JSON has a version, and gives names back unchanged', () => {
  expect(JSON.parse(verdictAsJson(odd))).toMatchObject({ version: 1, passed: false, resizes: [{ node: ODD }] });
});

test('each finding is exactly one workflow command', () => {
  const lines = verdictAsAnnotations(odd).split('\n');
  expect(lines).toHaveLength(odd.findings.length + 1);
  for (const line of lines) expect(line).toMatch(/^::(error|warning|notice) title=[\w -]+::([^%]|%25|%0A)*$/);
});

test('in Markdown, no name becomes markup, a link, a mention or a table cell', () => {
  const [prose = '', fix, rest] = verdictAsMarkdown(odd).split(/^````(?:hcl)?$/m);
  expect(fix).toContain('moved {');
  expect(prose + rest).not.toMatch(/<img|(?<!\\)\[l|https:\/\/|@team|#1|a\|b|(?<!\\)`c/);
  expect(prose).toContain('a\\|b \\`c\\` &lt;img src=x&gt;');
});

test('a comment on a huge plan fits what GitHub takes', () => {
  const fleet = (index: (number: number) => string, action: string) =>
    Array.from({ length: 1000 }, (_, number) =>
      server(`hcloud_server.w[${index(number)}]`, [action], { name: `w${number}` }),
    );
  const markdown = verdictAsMarkdown(judge(planOf(...fleet(String, 'delete'), ...fleet((n) => `"${n}"`, 'create'))));
  expect(markdown.length).toBeLessThan(65_536);
  expect(markdown).toContain('and 990 more');
});
