import { expect, test } from 'vitest';
import { reportAsMarkdown } from '../../../../../scripts/cli/output/report/markdown.js';
import { logText, logWith, reportFrom } from '../../../../support/runs.js';

const markdown = (text: string) => reportAsMarkdown(reportFrom(text));

test.each([
  ['done', '## ✅ Done: 3 nodes resized to cax21, and verified'],
  ['done', '| Guest: filesystem | 37.3 GiB (40,038,948,864 bytes) | 74.8 GiB (80,345,137,152 bytes) |'],
  ['done', '- **API downtime:** 8.8s (while lab-control-plane-0 was out)'],
  ['done', '| lab-worker-nbg1-1 | ✅ verified | cax11 → cax21 | 1m37s | changed before this run |'],
  ['failed', '## ❌ Failed: lab-worker-nbg1-1 did not get past "disk"; 1 of 4 nodes done'],
  ['failed', 'Permission denied to resize filesystem.\n\nlab-worker-nbg1-1 is running as cax21. It stays cordoned'],
  ['failed', 'change_server_type: success'],
  ['refused', '## ⚠️ Refused: apply did not start, for 1 reason'],
  ['refused', 'To go ahead, add --accept api-downtime.'],
] as const)('the report of a %s run says %j', (name, text) => expect(markdown(logText(name))).toContain(text));

test('a cut-off run says where its log ends', () => {
  const text = logText('done');
  expect(markdown(text.slice(0, text.search(/"step-done","node":"[^"]+","step":"drain"/)))).toContain(
    '## ⚠️ Incomplete: the log ends with lab-worker-nbg1-2 at "drain"; 1 of 3 nodes done',
  );
});

test('names and messages stay text', () => {
  const outsideCode = markdown(logWith('<b>x</b> | [a](b) @all ```\n# heading')).replace(
    /^(`{4,})text\n[^]*?\n\1$|^```text\n[^]*?\n```$/gm,
    '',
  );
  expect(outsideCode).toContain('&lt;b&gt;x&lt;/b&gt; \\| \\[a\\](b) @&#8203;all');
  expect(outsideCode).not.toMatch(/<b>|[^\\]\[a|@all|^# heading/m);
});
