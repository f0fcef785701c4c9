import { expect, test } from 'vitest';
import { logText, reportFrom } from '../../support/runs.js';

test('a good run, which resumed one node and stopped the API for another', () => {
  const report = reportFrom(logText('done'));
  expect(report).toMatchObject({
    outcome: 'done',
    by: 'root@lab',
    accepted: ['api-downtime'],
    cost: { done: { net: 9 } },
  });
  expect(report.snapshots.map(({ bytes }) => bytes)).toEqual([1_523_744, 1_773_600]);
  const seconds = (outage?: { ms: number }) => outage && Math.round(outage.ms / 1000);
  expect(report.nodes.map((node) => [seconds(node.outOfService), seconds(node.apiDowntime)])).toEqual([
    [97, undefined],
    [10, undefined],
    [15, 9],
  ]);
  expect(report.nodes[2]).toMatchObject({
    before: { guest: { filesystemBytes: 40_038_948_864 } },
    after: { guest: { filesystemBytes: 80_345_137_152 } },
  });
});

test('a failed run counts the cost of a server that changed and was not verified', () => {
  expect(reportFrom(logText('failed'))).toMatchObject({
    outcome: 'failed',
    cost: { done: { net: 9 }, planned: { net: 18 } },
    nodes: [
      { outcome: 'done' },
      { outcome: 'failed', typeChanged: true, after: undefined, outOfService: { ended: false } },
      { outcome: 'not-started' },
      { outcome: 'not-started' },
    ],
  });
});

test('a log that is cut off anywhere is incomplete, never done', () => {
  const text = logText('done');
  for (let length = text.indexOf('\n'); length < text.length - 2; length += 397) {
    expect(reportFrom(text.slice(0, length)).outcome, `cut at ${length}`).toBe('incomplete');
  }
});

test('a damaged line is named, and entries of a later release are skipped', () => {
  const withLine = (line: string) => reportFrom(logText('done').replace('\n', `\n${line}\n`));
  expect(withLine('{"type":"step-done"}')).toMatchObject({ outcome: 'incomplete', damagedLines: [2] });
  expect(withLine('{"version":1,"type":"novelty"}')).toEqual(reportFrom(logText('done').replaceAll('\n', '\r\n')));
});

test.each([
  ['', 'it is empty'],
  ['version: 1', 'is not a run log'],
  ['{"version":2}', 'Read it with a newer k3s-rescale'],
  [logText('refused').repeat(2), 'holds more than one run'],
])('refuses what is no log: %#', (text, message) => expect(() => reportFrom(text)).toThrow(message));
