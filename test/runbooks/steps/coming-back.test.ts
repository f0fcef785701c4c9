import { expect, test, vi } from 'vitest';
import { Unreachable } from '../../../model/util/errors.js';
import { stillAttached } from '../../../runbooks/steps/attachments.js';
import { stateAgrees } from '../../../runbooks/steps/bookkeeping.js';
import { diskGrew } from '../../../runbooks/steps/verify.js';
import { managed, marker } from '../../support/fleet.js';
import { portWith } from '../../support/ports.js';
import { sessionWith, workIn } from '../../support/session.js';

function workOn(fields: object) {
  const server = { private_net: [{ network: 1, ip: '10.0.1.1' }], volumes: [7], ...fields };
  const target = managed('a', { live: 'cax21', marker: marker(), server });
  return workIn(sessionWith({}).session, { target, outage: 'return' });
}

test('a volume or address that did not survive is named', () => {
  expect(stillAttached(workOn({})).check()).toMatchObject({ state: 'done' });
  expect(() => stillAttached(workOn({ volumes: [], private_net: [] })).check()).toThrow(
    'a no longer has address 10.0.1.1, volume 7',
  );
});

test('a disk that Hetzner kept, against the plan, stops every command but one that takes the node as it is', () => {
  const work = workOn({ primary_disk_size: 40 });
  expect(() => diskGrew(work, { asPlanned: true }).check()).toThrow('Hetzner reports 40 GB; expected 80 GB');
  expect(diskGrew(work, { asPlanned: false }).check()).toMatchObject({ state: 'done' });
});

test.each([
  ['agrees is not read again', ['cax21'], 'done'],
  ['disagrees is read again', ['cax11', 'cax21'], 'done'],
  ['could not be read does not pass for that', [undefined, 'cax11'], 'missing'],
])('a state that was read during the health gate and %s', async (_, types, expected) => {
  const target = managed('a', { live: 'cax21' });
  const left = [...types];
  const stateServers = vi.fn(async () => {
    const serverType = left.shift();
    if (!serverType) throw new Unreachable('The backend does not answer.');
    return [{ id: target.server.id, serverType }];
  });
  const { session } = sessionWith({}, { project: portWith({ terraform: async () => portWith({ stateServers }) }) });
  const step = stateAgrees(workIn(session, { target, outage: 'return' }));
  await step.readAhead();
  expect(await step.check()).toMatchObject({ state: expected });
  expect(stateServers).toHaveBeenCalledTimes(types.length);
});
