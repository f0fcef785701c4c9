import { afterEach, describe, expect, it, vi } from 'vitest';
import { testCloud, type Json } from '../../support/lab-cloud.js';

const to = (type: string, upgradeDisk = true) => ({ server_type: type, upgrade_disk: upgradeDisk });

async function stoppedServer(fields: object = {}) {
  const lab = await testCloud();
  const id = await lab.createServer('a', fields);
  await lab.post(`/servers/${id}/actions/shutdown`);
  return { ...lab, id, changeType: `/servers/${id}/actions/change_type` };
}

afterEach(() => vi.useRealTimers());

describe('creation', () => {
  it('announces a machine, with its identity and private address, before powering it on', async () => {
    const { cloud, post, createServer } = await testCloud();
    const subnets = [{ type: 'cloud', ip_range: '10.0.0.0/24', network_zone: 'eu-central' }];
    const { network } = await post('/networks', { name: 'n', ip_range: '10.0.0.0/16', subnets });
    await post('/ssh_keys', { name: 'k', public_key: 'ssh-ed25519 AAAA me' });
    const seen: unknown[] = [];
    cloud.on('machine-created', ({ powered, privateIp }) => seen.push({ powered, privateIp }));

    const id = await createServer('a', { networks: [network.id], ssh_keys: ['k'], user_data: '#cloud-config' });

    expect(seen).toEqual([{ powered: false, privateIp: '10.0.0.2' }]);
    expect(cloud.machines()).toMatchObject([
      {
        powered: true,
        identity: { id, name: 'a', userData: '#cloud-config', sshPublicKeys: ['ssh-ed25519 AAAA me'] },
        hardware: { serverType: 'cax11', architecture: 'arm', cores: 2, memoryGb: 4, diskGb: 40 },
      },
    ]);
  });

  it('gives out only addresses that cannot leave this machine, and ids that another lab does not have', async () => {
    const [one, other] = [await testCloud(), await testCloud()];
    const id = await one.createServer('a');
    const { ipv4, ipv6 } = (await one.server(id)).public_net;
    expect(ipv4.ip).toMatch(/^127\./);
    expect(ipv6.ip).toMatch(/^2001:db8:/);
    expect(await other.createServer('a')).not.toBe(id);
  });

  it.each([
    [{ name: 'a' }, '409 uniqueness_error'],
    [{ name: 'no_underscores' }, '422 invalid_input'],
    [{ labels: { at: '12:00' } }, '422 invalid_input'],
    [{ user_data: 'x'.repeat(32 * 1024 + 1) }, '422 invalid_input'],
    [{ ssh_keys: ['missing'] }, '422 invalid_input'],
    [{ server_type: 'cx22' }, '422 invalid_server_type'],
  ])('refuses bad server %#', async (fields, expected) => {
    const { cloud, createServer, refusal } = await testCloud();
    await createServer('a');
    const body = { name: 'b', server_type: 'cax11', image: 'debian-12', ...fields };
    expect(await refusal('POST', '/servers', body)).toBe(expected);
    expect(cloud.machines()).toHaveLength(1);
  });
});

describe('power', () => {
  it('reports a shutdown as a success while the guest is still running', async () => {
    const { cloud, call, createServer, server } = await testCloud({ guestsObey: false });
    const id = await createServer('a');
    expect((await call('POST', `/servers/${id}/actions/shutdown`)).body.action.status).toBe('success');
    expect((await server(id)).status).toBe('running');
    cloud.machines()[0]!.powerOff('graceful');
    expect((await server(id)).status).toBe('off');
  });

  it('cuts the power for poweroff and reset', async () => {
    const { post, createServer, history } = await testCloud();
    const id = await createServer('a');
    for (const verb of ['reset', 'poweroff', 'poweron']) await post(`/servers/${id}/actions/${verb}`);
    expect(history).toEqual(['a power-on', 'a power-off hard', 'a power-on', 'a power-off hard', 'a power-on']);
  });
});

describe('change_type', () => {
  it('grows the disk and starts the server, which keeps its addresses and volumes', async () => {
    const { cloud, post, server, history, id, changeType } = await stoppedServer();
    const volume = cloud.createVolume({ name: 'v', sizeGb: 10, location: 'nbg1', labels: {} });
    cloud.attachVolume(volume, id);
    const { public_net } = await server(id);
    await post(changeType, to('CAX21'));
    expect(await server(id)).toMatchObject({
      status: 'running',
      server_type: { name: 'cax21' },
      primary_disk_size: 80,
      public_net,
      volumes: [volume],
    });
    expect(history.slice(1)).toEqual(['a power-off graceful', 'a cax21 80', 'a power-on']);
  });

  it('refuses a running server', async () => {
    const { createServer, refusal } = await testCloud();
    const path = `/servers/${await createServer('a')}/actions/change_type`;
    expect(await refusal('POST', path, to('cax21'))).toBe('422 server_not_stopped');
  });

  it.each([
    ['another architecture', 'cax11', 'cx33', '422 invalid_server_type'],
    ['a smaller disk, though it has more memory', 'cpx42', 'ccx33', '422 invalid_server_type'],
    ['a type that is retired here', 'cx23', 'cpx21', '422 invalid_server_type'],
    ['a type that is not offered here', 'cpx11', 'cx33', '422 invalid_server_type', 'ash'],
    ['an unknown type', 'cax11', 'cax12', '422 invalid_input'],
  ] as string[][])('refuses %s', async (_name, from, target, expected, location = 'nbg1') => {
    const { refusal, server, id, changeType } = await stoppedServer({ server_type: from, location });
    expect(await refusal('POST', changeType, to(target!))).toBe(expected);
    expect(await server(id)).toMatchObject({ status: 'off', server_type: { name: from } });
  });

  it.each([
    [false, '201 undefined'],
    [true, '422 invalid_server_type'],
  ])('with upgrade_disk %s answers the way back with %s', async (upgradeDisk, expected) => {
    const { post, refusal, id, changeType } = await stoppedServer();
    await post(changeType, to('cax21', upgradeDisk));
    await post(`/servers/${id}/actions/shutdown`);
    expect(await refusal('POST', changeType, to('cax11'))).toBe(expected);
  });

  it('locks the server and its volumes while it migrates', async () => {
    const { cloud, call, get, refusal, server, id, changeType } = await stoppedServer();
    const [attached, spare] = ['v', 'w'].map((name) =>
      cloud.createVolume({ name, sizeGb: 10, location: 'nbg1', labels: {} }),
    );
    cloud.attachVolume(attached!, id);
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    await call('POST', changeType, to('cax21'));

    expect(await server(id)).toMatchObject({ status: 'migrating', locked: true, server_type: { name: 'cax11' } });
    expect(await refusal('POST', `/servers/${id}/actions/poweron`)).toBe('423 locked');
    expect(await refusal('POST', `/volumes/${attached}/actions/detach`)).toBe('423 locked');
    expect([cloud.detachVolume(attached!), cloud.attachVolume(spare!, id)]).toEqual([false, false]);
    const { actions } = await get(`/servers/${id}/actions?status=running`);
    expect(actions.map((action: Json) => action.command)).toEqual(['change_server_type']);

    vi.advanceTimersByTime(300);
    expect(await server(id)).toMatchObject({ status: 'running', locked: false });
    expect([cloud.detachVolume(attached!), cloud.attachVolume(spare!, id)]).toEqual([true, true]);
    expect(cloud.volumesOf(id).map(({ name }) => name)).toEqual(['w']);
  });
});

describe('the console', () => {
  it('shuts down gracefully, changes the type and starts', async () => {
    const { cloud, createServer, history } = await testCloud();
    await cloud.resizeInConsole(await createServer('a'), 'cax31', { upgradeDisk: false });
    expect(history.slice(1)).toEqual(['a power-off graceful', 'a cax31 40', 'a power-on']);
  });

  it('starts the server again when the change is refused', async () => {
    const { cloud, createServer, history } = await testCloud();
    const resized = cloud.resizeInConsole(await createServer('a'), 'cx33', { upgradeDisk: true });
    await expect(resized).rejects.toThrow('architecture');
    expect(history.at(-1)).toBe('a power-on');
  });
});

it('frees the volumes of a deleted server, and says so', async () => {
  const { cloud, call, refusal, createServer } = await testCloud();
  const id = await createServer('a');
  const events: string[] = [];
  for (const name of ['volume-created', 'volume-attached', 'volume-detached', 'volume-deleted'] as const) {
    cloud.on(name, () => events.push(name));
  }
  const volume = cloud.createVolume({ name: 'v', sizeGb: 10, location: 'nbg1', labels: {} });
  cloud.attachVolume(volume, id);
  const deleted = new Promise((resolve) => cloud.on('machine-deleted', resolve));
  await call('DELETE', `/servers/${id}`);
  await deleted;
  await call('DELETE', `/volumes/${volume}`);
  expect(events).toEqual(['volume-created', 'volume-attached', 'volume-detached', 'volume-deleted']);
  expect(await refusal('GET', `/servers/${id}`)).toBe('404 not_found');
});

describe('a floating IP', () => {
  it('stays through a change of type, moves between servers, and outlives its server', async () => {
    const { id, changeType, call, get, post, server, createServer } = await stoppedServer();
    const other = await createServer('b');
    const ip = (await post('/floating_ips', { type: 'ipv4', server: id })).floating_ip.id;
    const held = async () => [
      (await server(id)).public_net.floating_ips,
      (await server(other)).public_net.floating_ips,
    ];

    await post(changeType, to('cax21'));
    expect(await held()).toEqual([[ip], []]);
    await post(`/floating_ips/${ip}/actions/unassign`);
    expect(await held()).toEqual([[], []]);
    await post(`/floating_ips/${ip}/actions/assign`, { server: other });
    expect(await held()).toEqual([[], [ip]]);
    expect((await call('DELETE', `/floating_ips/${ip}`)).body.error.code).toBe('must_be_unassigned');
    await call('DELETE', `/servers/${other}`);
    await expect
      .poll(() => get('/floating_ips'), { timeout: 30_000 })
      .toMatchObject({ floating_ips: [{ id: ip, server: null }] });
  });

  it('needs a server or a home location', async () => {
    const { call } = await testCloud();
    expect((await call('POST', '/floating_ips', { type: 'ipv4' })).body.error.code).toBe('invalid_input');
  });
});
