import { expect, test } from 'vitest';
import { adoptionFaults } from '../../inspector/adoption.js';
import { readPlan } from '../../inspector/index.js';
import { entry, planOf } from '../support/plans.js';

const ADDRESS = 'hcloud_server.worker_0';
const BEFORE = { id: '7', name: 'w', server_type: 'cax11', keep_disk: null, public_net: [] };

function faults(change: object, servers = [{ address: ADDRESS, adoptedId: 7 }]) {
  const imported = { importing: { id: '7' }, before: BEFORE, after: { ...BEFORE, keep_disk: true } };
  const plan = planOf(entry(ADDRESS, ['update'], { ...imported, ...change }));
  return adoptionFaults(readPlan(JSON.stringify(plan)), servers);
}

test('an import that sets only what the state keeps has no fault', () => expect(faults({})).toEqual([]));

test.each([
  [{ actions: ['delete', 'create'] }, 'the plan would replace it'],
  [{ after: { ...BEFORE, public_net: [{ ipv4_enabled: true }] } }, 'the plan would change public_net'],
  [{ after: { ...BEFORE, server_type: 'cax21' } }, 'the plan would change server_type'],
  [{ after_unknown: { network: true } }, 'the plan would change network'],
  [{ importing: undefined }, 'not the expected import'],
  [{ before: { ...BEFORE, id: '8' } }, 'not the expected import'],
])('%j is a fault', (change, fault) => expect(faults(change)).toEqual([`${ADDRESS}: ${fault}`]));

test('a server that the plan leaves out is a fault', () => {
  const servers = [ADDRESS, 'hcloud_server.worker_1'].map((address, index) => ({ address, adoptedId: 7 + index }));
  expect(faults({}, servers)).toEqual(['hcloud_server.worker_1: not in the plan']);
});
