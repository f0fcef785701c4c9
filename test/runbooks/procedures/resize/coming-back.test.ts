import { expect, test, vi } from 'vitest';
import { Unreachable } from '../../../../model/util/errors.js';
import { keptOn, type OneServer } from '../../../../runbooks/power.js';
import { stillAttached } from '../../../../runbooks/procedures/resize/steps/attachments.js';
import { diskGrew } from '../../../../runbooks/procedures/resize/steps/verify.js';
import type { Turn } from '../../../../runbooks/procedures/resize/turn.js';
import { hetznerServer } from '../../../support/hetzner-objects.js';
import { marker } from '../../../support/survey.js';

const turnOn = (server: object, run = {}) =>
  ({
    ...{ name: 'a', type: 'cax21', run, session: {}, marker: marker(), before: marker().before },
    server: hetznerServer(1, 'a', 'cax21', { private_net: [{ network: 1, ip: '10.0.1.1' }], volumes: [7], ...server }),
  }) as Turn;

test.each([
  ['off', 1],
  ['running', 0],
])('a server that is %s while we wait for its guest is started %d times', async (status, times) => {
  const power = vi.fn();
  const target = {
    hetzner: { power },
    serverId: 1,
    readServer: async () => hetznerServer(1, 'a', 'cax11', { status }),
  };
  const step = keptOn({ name: 'guest', limit: 'boot', check: () => Promise.reject(new Unreachable('no SSH')) });
  await expect(step.check(target as unknown as OneServer)).rejects.toThrow('no SSH');
  expect(power.mock.calls).toEqual(Array(times).fill([1, 'poweron']));
});

test('a volume or address that did not survive is named', () => {
  expect(stillAttached.check(turnOn({}))).toMatchObject({ state: 'done' });
  expect(() => stillAttached.check(turnOn({ volumes: [], private_net: [] }))).toThrow(
    'a no longer has address 10.0.1.1, volume 7',
  );
});

test('a disk that Hetzner kept, against the plan, stops every command but abort', () => {
  const kept = { primary_disk_size: 40 };
  expect(() => diskGrew.check(turnOn(kept))).toThrow("Hetzner's figure is 40 GB; expected 80 GB");
  expect(diskGrew.check(turnOn(kept, { givesUp: true }))).toMatchObject({ state: 'done' });
});
