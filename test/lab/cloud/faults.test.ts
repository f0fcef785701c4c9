import { afterEach, expect, it, vi } from 'vitest';
import { testCloud, type Json } from '../../support/lab-cloud.js';

const TO_CAX21 = { server_type: 'cax21', upgrade_disk: true };

async function twoStoppedServers() {
  const lab = await testCloud();
  const [a, b] = [await lab.createServer('a'), await lab.createServer('b')];
  for (const id of [a, b]) await lab.post(`/servers/${id}/actions/shutdown`);
  const changeType = (id: number) => `/servers/${id}/actions/change_type`;
  const inStock = async () =>
    (await lab.get('/server_types?per_page=50')).server_types
      .filter(({ locations }: Json) => locations.some(({ available }: Json) => available))
      .map(({ name }: Json) => name);
  return { ...lab, a, b, changeType, inStock };
}

afterEach(() => vi.useRealTimers());

it('out-of-stock leaves only the types in use, until it is cleared', async () => {
  const { faults, refusal, post, a, changeType, inStock } = await twoStoppedServers();
  faults.turnOn('out-of-stock');
  expect(await inStock()).toEqual(['cax11']);
  expect(await refusal('POST', changeType(a), TO_CAX21)).toBe('412 resource_unavailable');
  faults.clear();
  expect((await post(changeType(a), TO_CAX21)).action.status).toBe('success');
});

it('change-refused refuses the named server, though the stock looks fine', async () => {
  const { faults, refusal, post, a, b, changeType, inStock } = await twoStoppedServers();
  faults.turnOn('change-refused', 'a');
  expect(await inStock()).toContain('cax21');
  expect(await refusal('POST', changeType(a), TO_CAX21)).toBe('412 resource_unavailable');
  expect((await post(changeType(b), TO_CAX21)).action.status).toBe('success');
});

it('change-fails accepts the change, and leaves the server off at its old type', async () => {
  const { faults, post, server, a, changeType } = await twoStoppedServers();
  faults.turnOn('change-fails');
  const { action } = await post(changeType(a), TO_CAX21);
  expect(action).toMatchObject({ status: 'error', error: { code: 'action_failed' } });
  expect(await server(a)).toMatchObject({ status: 'off', locked: false, server_type: { name: 'cax11' } });
});

it('stays-off changes the type, and leaves the start to the caller', async () => {
  const { faults, post, server, a, changeType } = await twoStoppedServers();
  faults.turnOn('stays-off');
  await post(changeType(a), TO_CAX21);
  expect(await server(a)).toMatchObject({ status: 'off', server_type: { name: 'cax21' } });
  await post(`/servers/${a}/actions/poweron`);
  expect((await server(a)).status).toBe('running');
});

it('read-only-token refuses every write before looking at it', async () => {
  const { faults, refusal, server, a } = await twoStoppedServers();
  faults.turnOn('read-only-token');
  expect(await refusal('POST', `/servers/${a}/actions/poweron`)).toBe('401 token_readonly');
  expect(await refusal('PUT', '/servers/1', {})).toBe('401 token_readonly');
  expect((await server(a)).status).toBe('off');
});

it('rate-limited refuses until the client has waited, then runs out again', async () => {
  vi.useFakeTimers({ toFake: ['performance'] });
  const { faults, call } = await testCloud();
  const ask = async () => {
    const { status, headers } = await call('GET', '/locations');
    return `${status} ${headers.get('RateLimit-Remaining')}`;
  };
  expect(await ask()).toBe('200 3599');
  faults.turnOn('rate-limited');
  expect([await ask(), await ask()]).toEqual(['429 0', '429 0']);
  vi.advanceTimersByTime(500);
  for (let left = 29; left >= 0; left--) expect(await ask()).toBe(`200 ${left}`);
  expect(await ask()).toBe('429 0');
  faults.clear();
  expect(await ask()).toBe('200 3599');
});

it('api-flaky refuses a write twice, then carries it out and loses the reply', async () => {
  const { faults, call, refusal, createServer, history } = await testCloud();
  const shutdown = `/servers/${await createServer('a')}/actions/shutdown`;
  faults.turnOn('api-flaky');
  expect([await refusal('POST', shutdown), await refusal('POST', shutdown)]).toEqual(['423 locked', '409 conflict']);
  expect(history).toEqual(['a power-on']);
  await expect(call('POST', shutdown)).rejects.toThrow('fetch failed');
  expect(history).toEqual(['a power-on', 'a power-off graceful']);
});

it.each([
  ['any client', 'curl', [503, 502, 500, 0, 504]],
  ["Hetzner's Go client only in ways that it tries again", 'hcloud-go/2.47.0', [409, 502, 504, 409, 502]],
])('api-flaky fails some reads of %s, never twice running', async (_name, agent, expected) => {
  const { cloud, faults, call } = await testCloud();
  const statuses: number[] = [];
  cloud.on('request', ({ status }) => statuses.push(status));
  faults.turnOn('api-flaky');
  for (let n = 0; n < 30; n++) await call('GET', '/locations', undefined, { 'User-Agent': agent }).catch(() => {});
  expect(statuses).toEqual(expected.flatMap((status) => [status, 200, 200, 200, 200, 200]));
});
