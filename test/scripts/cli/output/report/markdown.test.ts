import { expect, test } from 'vitest';
import { reportAsHtml } from '../../../../../scripts/cli/output/report/html.js';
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

test("a control plane that gets a second turn, for kube-hetzner's config writer, is listed once", () => {
  const lines = logText('done').trimEnd().split('\n');
  const { time } = JSON.parse(lines.at(-1)!);
  const node = 'lab-control-plane-0';
  const secondTurn = [
    { type: 'node-started', of: 1 },
    ...['cordon', 'uncordon'].flatMap((step) => [
      { type: 'step-started', step },
      { type: 'step-done', step, ms: 0 },
    ]),
    { type: 'kubelet-node-finished', allocatable: { before: { cpu: 4000 }, after: { cpu: 3750 } } },
  ].map((entry) => JSON.stringify({ version: 1, time, node, ...entry }));
  const log = lines.toSpliced(-1, 0, ...secondTurn).join('\n');

  const text = markdown(log);
  expect(text.match(/^(\| |### )lab-control-plane-0.*/gm)).toEqual(
    markdown(logText('done')).match(/^(\| |### )lab-control-plane-0.*/gm),
  );
  expect(text).toMatch(/came back to this node, to restart k3s[^]*\| cpu \| 4000m \| 3750m \|/);
  expect(reportAsHtml(reportFrom(log)).match(/<span>lab-control-plane-0<\/span><div class="lane">/g)).toHaveLength(1);
  expect(markdown(log.replace(/("run-finished".*"ok":)true/, '$1false'))).toContain('; 3 of 3 nodes done');
});

test('no API downtime is qualified if the kubeconfig points at a node that was out', () => {
  const log = logText('done').replace('"stopsApi":true', '"stopsApi":false,"isInKubeconfig":true');
  expect(markdown(log)).toContain(
    '**API downtime:** none (but the kubeconfig points at lab-control-plane-0, which was out)',
  );
});
