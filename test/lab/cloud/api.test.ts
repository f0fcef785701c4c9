import { expect, it } from 'vitest';
import type { CloudRequest } from '../../../lab/cloud/cloud.js';
import { testCloud, type Json } from '../../support/lab-cloud.js';

const names = (items: Json[]) => items.map(({ name }) => name).join(' ');

it('refuses a wrong token, broken JSON, an unknown path and a wrong method', async () => {
  const { call, refusal } = await testCloud();
  const stranger = await call('GET', '/servers', undefined, { Authorization: 'Bearer other' });
  expect([stranger.status, stranger.body.error.code]).toEqual([401, 'unauthorized']);
  expect(await refusal('POST', '/servers', '{')).toBe('400 json_error');
  expect(await refusal('GET', '/datacenters')).toBe('404 not_found');
  expect(await refusal('DELETE', '/pricing')).toBe('405 method_not_allowed');
  expect(await refusal('GET', '/actions')).toBe('422 invalid_input');
  expect(await refusal('GET', '/servers?page=0')).toBe('422 invalid_input');
  expect(await refusal('GET', '/servers?label_selector=a%3D%3D%3Db')).toBe('422 invalid_input');
});

it('reports each request', async () => {
  const { cloud, get } = await testCloud();
  const requests: CloudRequest[] = [];
  cloud.on('request', (request) => requests.push(request));
  await get('/servers?name=a');
  await get('/servers/1');
  expect(requests).toEqual([
    { method: 'GET', path: '/servers', status: 200 },
    { method: 'GET', path: '/servers/1', status: 404 },
  ]);
});

it('pages by 25, and by no more than 50', async () => {
  const { cloud, get } = await testCloud();
  for (let n = 0; n < 60; n++) cloud.createVolume({ name: `v${n}`, sizeGb: 10, location: 'nbg1', labels: {} });
  expect((await get('/volumes')).volumes).toHaveLength(25);
  const last = await get('/volumes?per_page=100&page=2&sort=id:desc');
  expect(names(last.volumes)).toBe('v9 v8 v7 v6 v5 v4 v3 v2 v1 v0');
  expect(last.meta.pagination).toEqual({
    page: 2,
    per_page: 50,
    previous_page: 1,
    next_page: null,
    last_page: 2,
    total_entries: 60,
  });
});

it.each([
  ['role=worker', 'a'],
  ['role==worker', 'a'],
  ['role!=worker', 'b c'],
  ['role', 'a b'],
  ['!role', 'c'],
  ['role in (worker, master),env=prod', 'b'],
  ['role notin (master,other)', 'a c'],
  ['', 'a b c'],
])('selects by the labels "%s"', async (selector, expected) => {
  const { createServer, get } = await testCloud();
  await createServer('a', { labels: { role: 'worker' } });
  await createServer('b', { labels: { role: 'master', env: 'prod' } });
  await createServer('c');
  expect(names((await get(`/servers?label_selector=${encodeURIComponent(selector)}`)).servers)).toBe(expected);
});

it('lists a type with its prices, and a retired one only while some location still has it', async () => {
  const { get } = await testCloud();
  const listed = async (name: string) => (await get(`/server_types?name=${name}`)).server_types;
  const [cax21] = await listed('cax21');
  expect(cax21.prices[0].price_monthly).toEqual({ net: '10.4900000000', gross: '12.4831000000' });
  expect(await listed('cx22')).toEqual([]);
  const [{ locations }] = await listed('cpx21');
  expect(names(locations.filter((one: Json) => one.available))).toBe('ash hil');
  expect(names(locations.filter((one: Json) => one.deprecation))).toBe('fsn1 nbg1 hel1 sin');
});

it('keeps private addresses unique and inside a subnet', async () => {
  const { cloud, createServer, post, refusal } = await testCloud();
  const network = (await post('/networks', { name: 'n', ip_range: '10.0.0.0/16' })).network.id;
  const [a, b] = [await createServer('a'), await createServer('b')].map(
    (id) => `/servers/${id}/actions/attach_to_network`,
  );
  expect(await refusal('POST', a!, { network })).toBe('422 no_subnet_available');
  const subnet = { type: 'cloud', ip_range: '10.0.1.0/24', network_zone: 'eu-central' };
  await post(`/networks/${network}/actions/add_subnet`, subnet);
  const told: unknown[] = [];
  cloud.on('network-changed', ({ privateIp }) => told.push(privateIp));

  await post(a!, { network, ip: '10.0.1.10' });
  expect(await refusal('POST', a!, { network })).toBe('422 server_already_attached');
  expect(await refusal('POST', b!, { network, ip: '10.0.1.10' })).toBe('422 ip_not_available');
  expect(await refusal('POST', b!, { network, ip: '10.0.2.10' })).toBe('422 invalid_input');
  expect(await refusal('DELETE', `/networks/${network}`)).toBe('422 service_error');
  expect(told).toEqual(['10.0.1.10']);
});

it('does not delete what is protected', async () => {
  const { createServer, post, refusal } = await testCloud();
  const id = await createServer('a');
  await post(`/servers/${id}/actions/change_protection`, { delete: true, rebuild: true });
  expect(await refusal('DELETE', `/servers/${id}`)).toBe('423 protected');
});
