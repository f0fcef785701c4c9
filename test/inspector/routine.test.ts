import { expect, test } from 'vitest';
import { entry, judge, planOf, rules, server } from '../support/plans.js';

const ADDRESS = 'hcloud_server.a';
const RETYPED = { server_type: 'cax21' };
const routine = (...changes: object[]) => judge(planOf(...changes), { expect: 'routine', allow: [ADDRESS] });

test("a deploy's plan passes with ordinary changes", () => {
  const changes = [server(ADDRESS, ['update'], {}, { labels: { a: 'b' } }), entry('hcloud_firewall.a', ['update'])];
  expect(routine(...changes)).toMatchObject({ passed: true, expect: 'routine', mode: 'routine' });
});

test.each([
  ['in place', server(ADDRESS, ['update'], {}, RETYPED)],
  ['of a server that is off', server(ADDRESS, ['update'], { status: 'off' }, RETYPED)],
  ['by a replacement', server(ADDRESS, ['delete', 'create'], {}, RETYPED)],
  ['to an unknown value', entry(ADDRESS, ['update'], { before: RETYPED, after_unknown: { server_type: true } })],
])('no waiver lets it change a type %s', (_, change) => {
  expect(rules(routine(change))).toEqual(['unexpected-resize']);
});
