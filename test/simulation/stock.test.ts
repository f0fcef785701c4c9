import { describe, expect, test } from 'vitest';
import type { Stock } from '../../lab/cloud/events.js';
import { requireType } from '../../lab/cloud/power.js';
import type { Command } from '../../simulation/record.js';
import type { Cast } from '../../simulation/scenario.js';
import { done, IN_SERVICE, MINUTE, NEXT_WORKER, nodeNow, outcomeOf, resize, tell, WORKER } from './support.js';

const BOTH = [WORKER, NEXT_WORKER];
const patient = (more: Partial<Command> = {}): Command => ({
  ...resize(...BOTH),
  waitForStockMs: 180 * MINUTE,
  ...more,
});
const stock = ({ world }: Cast, type: string, state: Stock) =>
  world.hetzner.project.stock.set(requireType(type), state);
const typesNow = (cast: Cast) => BOTH.map((name) => nodeNow(cast, name)?.type);

function expectNothingHeld(cast: Cast) {
  for (const name of BOTH) expect(nodeNow(cast, name)).toMatchObject(IN_SERVICE);
  expect(cast.world.stage.scene).toMatchObject({ lockHolder: undefined, held: false });
}

describe.each(['cluster.yaml', 'hcl'] as const)('with %s', (layout) => {
  test('a type that sells out between two nodes is waited for, with nothing held', () =>
    tell({ layout, maintenance: true }, async (cast) => {
      if (layout === 'hcl') for (const name of BOTH) cast.operator.copy.setType(name, 'cax21');
      const run = cast.operator
        .start(patient({ to: layout === 'hcl' ? undefined : 'cax21' }))
        .at('step:uncordon', () => stock(cast, 'cax21', 'sold-out'));
      await cast.sleep(60 * MINUTE);
      expect(typesNow(cast)).toEqual(['cax21', 'cax11']);
      expectNothingHeld(cast);
      stock(cast, 'cax21', 'available');
      expect(await run.ended).toMatchObject({ exit: 0, results: BOTH.map((node) => ({ node, type: 'cax21' })) });
      expect(done(cast, 'cordon')).toEqual(BOTH);
    }));
});

test('the whole preflight runs again after the wait', () =>
  tell({}, async (cast) => {
    stock(cast, 'cax21', 'sold-out');
    const run = cast.operator.start(patient());
    await cast.sleep(30 * MINUTE);
    await cast.meddle('stop-k3s', NEXT_WORKER);
    await cast.sleep(5 * MINUTE);
    stock(cast, 'cax21', 'available');
    expect(outcomeOf(await run.ended)).toMatchObject({ exit: 1, said: expect.stringContaining('Refused') });
    expect(done(cast, 'cordon')).toEqual([]);
  }));

test('what time will not cure is refused before any wait', () =>
  tell({}, async (cast) => {
    stock(cast, 'cax21', 'sold-out');
    await cast.meddle('stop-k3s', NEXT_WORKER);
    await cast.sleep(2 * MINUTE);
    const run = cast.operator.start(patient());
    expect((await run.ended).exit).toBe(1);
    expect(run.events.filter(({ type }) => type === 'stock-awaited')).toEqual([]);
  }));

test('another run goes ahead during the wait, and its edit of cluster.yaml is kept', () =>
  tell({}, async (cast) => {
    stock(cast, 'cax21', 'sold-out');
    const run = cast.operator.start(patient({ nodes: [WORKER] }));
    await cast.sleep(10 * MINUTE);
    expect((await cast.operator.run({ ...resize(NEXT_WORKER), to: 'cax31' })).exit).toBe(0);
    stock(cast, 'cax21', 'available');
    expect((await run.ended).exit).toBe(0);
    expect(cast.operator.copy.types).toMatchObject({ [WORKER]: 'cax21', [NEXT_WORKER]: 'cax31' });
  }));

test('stock that comes outside the window is not used until that opens', () =>
  tell({}, async (cast) => {
    stock(cast, 'cax21', 'sold-out');
    const { process } = cast.operator.start({ name: 'status' });
    const hour = (later: number) => new Date(process.date() + later * 60 * MINUTE).toISOString().slice(11, 16);
    const run = cast.operator.start(patient({ window: `Mon-Sun ${hour(2)}-${hour(4)} UTC` }));
    await cast.sleep(10 * MINUTE);
    stock(cast, 'cax21', 'available');
    await cast.sleep(105 * MINUTE);
    expect(done(cast, 'cordon')).toEqual([]);
    expect((await run.ended).exit).toBe(0);
  }));

test('when the time is up, or on a signal, it exits 1 and says what is left', () =>
  tell({}, async (cast) => {
    stock(cast, 'cax21', 'sold-out');
    const { exit, message } = await cast.operator.run(patient());
    expect([exit, message]).toEqual([
      1,
      expect.stringContaining('The wait has ended after 3h, and Hetzner has no cax21 in nbg1.'),
    ]);
    expect(message).toContain(`Left: ${BOTH.join(', ')}.`);

    const stopped = cast.operator.start(patient()).at('step:wait for stock', (run) => run.stop());
    expect(await stopped.ended).toMatchObject({ exit: 1, message: expect.stringContaining('Stopped by SIGTERM') });
    expectNothingHeld(cast);
  }));

test('a run does not start after its time is up, although the laptop slept through that', () =>
  tell({}, async (cast) => {
    stock(cast, 'cax21', 'sold-out');
    const run = cast.operator.start(patient());
    await cast.sleep(10 * MINUTE);
    run.pause(200 * MINUTE, { asleep: true });
    stock(cast, 'cax21', 'available');
    expect((await run.ended).exit).toBe(1);
    expect(done(cast, 'cordon')).toEqual([]);
  }));

test('a type that sells out while the server is off is waited for with the node back in service', () =>
  tell({}, async (cast) => {
    const run = cast.operator.start(patient()).at('step:shut down', () => stock(cast, 'cax21', 'sold-out'));
    await cast.sleep(60 * MINUTE);
    expectNothingHeld(cast);
    stock(cast, 'cax21', 'available');
    expect((await run.ended).exit).toBe(0);
    expect(typesNow(cast)).toEqual(['cax21', 'cax21']);
  }));

test('a refusal of a type that is listed as in stock is not tried again', () =>
  tell({}, async (cast) => {
    cast.fault('change-refused', WORKER);
    expect((await cast.operator.run(patient())).exit).toBe(1);
    expect(done(cast, 'cordon')).toEqual([WORKER]);
  }));

test('of several types, the rest of a pool gets the next one, and a rerun changes nothing', () =>
  tell({}, async (cast) => {
    const command = { ...resize(...BOTH), to: 'cax21,cax31' };
    const run = cast.operator.start(command).at('step:uncordon', () => stock(cast, 'cax21', 'sold-out'));
    expect((await run.ended).exit).toBe(0);
    stock(cast, 'cax21', 'available');
    expect(await cast.operator.run(command)).toMatchObject({ exit: 0, results: [] });
    expect(typesNow(cast)).toEqual(['cax21', 'cax31']);
  }));

test('a type that is only listed as sold out is had with consent', () =>
  tell({}, async (cast) => {
    stock(cast, 'cax21', 'listed-sold-out');
    expect((await cast.operator.run(resize(WORKER))).exit).toBe(1);
    expect((await cast.operator.run({ ...resize(WORKER), accept: ['out-of-stock'] })).exit).toBe(0);
    expect(done(cast, 'change-type')).toEqual([WORKER]);
  }));

test('a type that sells out during the drain costs no shutdown', () =>
  tell({}, async (cast) => {
    const run = cast.operator.start(resize(WORKER)).at('step:drain', () => stock(cast, 'cax21', 'sold-out'));
    expect(await run.ended).toMatchObject({ exit: 1, message: expect.stringContaining('has sold out in nbg1') });
    expect(done(cast, 'shutdown')).toEqual([]);
    expectNothingHeld(cast);
  }));

test('a resize that has left the configuration during the wait is not taken for done', () =>
  tell({ layout: 'hcl' }, async (cast) => {
    stock(cast, 'cax21', 'sold-out');
    cast.operator.copy.setType(WORKER, 'cax21');
    const run = cast.operator.start(patient({ to: undefined }));
    await cast.sleep(10 * MINUTE);
    cast.operator.copy.setType(WORKER, 'cax11');
    stock(cast, 'cax21', 'available');
    expect(await run.ended).toMatchObject({ exit: 1, message: expect.stringContaining('no longer asks to resize') });
  }));

test('two runs that wait for the same stock take turns', () =>
  tell({}, async (cast) => {
    stock(cast, 'cax21', 'sold-out');
    const first = cast.operator.start(patient({ nodes: [WORKER] }));
    await cast.sleep(5.5 * MINUTE);
    const second = cast.operator.start(patient({ nodes: [NEXT_WORKER] }));
    await cast.sleep(5 * MINUTE);
    stock(cast, 'cax21', 'available');
    expect([(await first.ended).exit, (await second.ended).exit]).toEqual([0, 0]);
  }));
