import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { entryKey, JOURNAL, openMarker, parseJournal } from '../../../model/stored/journal.js';
import { MARKER_ANNOTATION } from '../../../model/stored/marker.js';
import { marker } from '../../support/fleet.js';
import { hetznerServer } from '../../support/hetzner-objects.js';
import { node } from '../../support/kube-objects.js';

/** Every later version must open it, so it is never written again. */
const V1 = JSON.parse(readFileSync(join(import.meta.dirname, '../../fixtures/stored/journal-v1.json'), 'utf8'));
const ENTRY = JSON.parse(V1.data['server-1']);

test('a version 1 journal is found, and opens whole', () => {
  expect([JOURNAL, entryKey(1)]).toEqual([V1.metadata.name, 'server-1']);
  expect(parseJournal(V1.data)).toEqual({ entries: new Map([[1, ENTRY]]), soak: JSON.parse(V1.data.soak) });
});

test('no journal is an empty one', () => {
  expect(parseJournal({})).toEqual({ entries: new Map(), soak: undefined });
});

test.each([
  ['server-1', JSON.stringify({ ...ENTRY, version: 2 })],
  ['server-1', 'half'],
  ['server-1', ''],
  ['soak', '{"version":2}'],
  ['wave', '{}'],
])('key %s that cannot be read stops the run, and is not taken for none (%#)', (key, text) => {
  expect(() => parseJournal({ ...V1.data, [key]: text })).toThrow(
    `Key ${key} of ConfigMap kube-system/k3s-rescale-journal is not one that this version can read`,
  );
});

describe('the unfinished work on a server', () => {
  const server = (status = 'running') => hetznerServer(1, 'a', 'cax11', { status });
  const nodeWith = ({ uid = ENTRY.nodeUid as string, unschedulable = false, Ready = 'True', annotations = {} } = {}) =>
    node('a', { metadata: { uid, annotations }, spec: { unschedulable }, conditions: { Ready } });
  const withoutCordon = { ...ENTRY.marker, cordonIsOurs: false };

  test("is the Node's marker, where it has one, and none where neither has", () => {
    const own = marker({ command: 'prepare' });
    const marked = nodeWith({ annotations: { [MARKER_ANNOTATION]: JSON.stringify(own) } });
    expect([openMarker(server(), marked, ENTRY), openMarker(server(), marked, undefined)]).toEqual([own, own]);
    expect(openMarker(server('off'), undefined, undefined)).toBeUndefined();
  });

  test.each([
    ['has been deleted', server(), undefined, withoutCordon],
    ['has registered again', server(), nodeWith({ uid: 'new', unschedulable: true }), withoutCordon],
    ['has lost its marker and kept our cordon', server(), nodeWith({ unschedulable: true }), ENTRY.marker],
    ['has lost both, and is not Ready', server(), nodeWith({ Ready: 'Unknown' }), withoutCordon],
    ['has lost both, and still says Ready of a server that is off', server('off'), nodeWith(), withoutCordon],
  ])("is the journal's copy if the Node %s", (_, hetzner, seen, expected) => {
    expect(openMarker(hetzner, seen, ENTRY)).toEqual(expected);
  });

  test("is over if the marker was taken off a node in service, also under somebody else's cordon", () => {
    expect(openMarker(server(), nodeWith(), ENTRY)).toBeUndefined();
    expect(
      openMarker(server(), nodeWith({ unschedulable: true }), { ...ENTRY, marker: withoutCordon }),
    ).toBeUndefined();
  });
});
