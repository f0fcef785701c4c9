import { expect, test } from 'vitest';
import { typeConcerns, undoConcerns } from '../../../runbooks/checks/types.js';
import type { ManagedNode } from '../../../runbooks/fleet/fleet.js';
import { planJobs } from '../../../runbooks/procedures/resize/jobs.js';
import { fleetOf, managed } from '../../support/fleet.js';
import { hetznerType } from '../../support/hetzner-objects.js';
import { verdicts } from '../../support/kube-objects.js';

function undoing(node: ManagedNode, to?: string) {
  const { target, goal } = planJobs(fleetOf(node), { names: [], to: to?.split(',') }, [])[0]!;
  return undoConcerns(target, goal, []);
}

test('a sold-out target lists what fits and is in stock', () => {
  const types = [
    hetznerType('cax11'),
    hetznerType('cax21', { available: false }),
    hetznerType('cax31'),
    hetznerType('cx33'),
  ];
  expect(typeConcerns(managed('a'), 'cax21', types)).toMatchObject([
    { rule: 'out-of-stock', remedy: expect.stringMatching(/^Available in nbg1: cax31\. /), risk: 'out-of-stock' },
  ]);
});

test('a current type that Hetzner no longer lists is only a warning', () => {
  expect(verdicts(typeConcerns(managed('a'), 'cax21', [hetznerType('cax21')]))).toEqual(['warning no-way-back']);
});

test("the server's own disk decides whether a smaller type fits, not its type's", () => {
  const types = [hetznerType('cax11'), hetznerType('cax21')];
  const downsize = (primary_disk_size: number) =>
    verdicts(typeConcerns(managed('a', { live: 'cax21', server: { primary_disk_size } }), 'cax11', types));
  expect(downsize(40)).toEqual(['refusal downsize']);
  expect(downsize(80)).toEqual(['refusal disk-too-small', 'refusal downsize']);
});

test('a stale checkout does not undo a downsize either, though that would need no other consent', () => {
  const lastResize = { version: 1, from: 'cax21', to: 'cax11', at: '2026-03-01T12:00:00Z' } as const;
  expect(verdicts(undoing(managed('a', { configured: 'cax21', lastResize })))).toEqual(['refusal undoes-resize']);
  expect(undoing(managed('a', { lastResize }), 'cax21')).toEqual([]);
});
