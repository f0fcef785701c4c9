import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import formats from 'ajv-formats';
import { expect, it } from 'vitest';
import { ROOT } from '../../support/command.js';
import { testCloud, type Exchange, type Json } from '../../support/lab-cloud.js';

// Hetzner publishes it at https://docs.hetzner.cloud/cloud.spec.json, under no licence that lets us ship it.
const SPEC = join(ROOT, '../shared/data/hetzner/cloud.spec.json');

it("answers every route as Hetzner's OpenAPI description says", async ({ skip }) => {
  skip(!existsSync(SPEC), `${SPEC} is absent`);
  const spec = JSON.parse(readFileSync(SPEC, 'utf8'), corrected);
  const ajv = new Ajv({ strict: false, allErrors: true, logger: false });
  formats.default(ajv);

  const exchanges = await tour();
  const problems = exchanges.flatMap(({ method, path, status, body }) => {
    const route = path.replace(/\?.*/, '').replace(/\/\d+/, '/{id}');
    const responses = spec.paths[route]?.[method.toLowerCase()]?.responses;
    const response = responses?.[status] ?? responses?.[`${String(status)[0]}xx`];
    if (!response) return [`${method} ${route}: ${status} is not described`];
    const schema = response.content?.['application/json'].schema ?? { const: '' };
    return ajv.validate(schema, body) ? [] : [`${method} ${route} ${status}: ${ajv.errorsText()}`];
  });
  expect([...new Set(problems)]).toEqual([]);
  expect(exchanges.filter(({ status }) => status >= 400).map(({ status }) => status)).toEqual([404, 422, 422, 409]);
});

/** Turns OpenAPI 3.0 into JSON Schema, and takes out `datacenter`, which the API has dropped since. */
function corrected(_key: string, value: Json): Json {
  if (Array.isArray(value?.required)) value.required = value.required.filter((name: string) => name !== 'datacenter');
  if (value?.nullable !== true) return value;
  return { anyOf: [{ ...value, nullable: undefined }, { type: 'null' }] };
}

async function tour(): Promise<Exchange[]> {
  const { cloud, call, get, post, createServer, server, exchanges } = await testCloud();
  const key = (await post('/ssh_keys', { name: 'k', public_key: 'ssh-ed25519 AAAA me' })).ssh_key.id;
  const group = (await post('/placement_groups', { name: 'g', type: 'spread' })).placement_group.id;
  const rules = [{ direction: 'in', protocol: 'icmp', source_ips: ['0.0.0.0/0', '::/0'] }];
  const firewall = (await post('/firewalls', { name: 'f', rules })).firewall.id;
  const network = (await post('/networks', { name: 'n', ip_range: '10.0.0.0/16' })).network.id;
  const subnet = { type: 'cloud', ip_range: '10.0.1.0/24', network_zone: 'eu-central' };
  await post(`/networks/${network}/actions/add_subnet`, subnet);
  const id = await createServer('a', { ssh_keys: [key], firewalls: [{ firewall }], placement_group: group });
  const volume = (await post('/volumes', { name: 'v', size: 10, server: id })).volume.id;
  const floating = (await post('/floating_ips', { type: 'ipv4', server: id })).floating_ip.id;
  await post('/floating_ips', { type: 'ipv6', home_location: 'nbg1' });
  const act = (verb: string, body?: object) => post(`/servers/${id}/actions/${verb}`, body);

  await act('attach_to_network', { network });
  await act('change_alias_ips', { network, alias_ips: ['10.0.1.200'] });
  await act('attach_iso', { iso: 'tools' });
  for (const verb of ['enable_backup', 'enable_rescue', 'reset']) await act(verb);
  const targets = [{ type: 'label_selector', label_selector: { selector: 'role' } }];
  await post(`/firewalls/${firewall}/actions/set_rules`, { rules });
  await post(`/firewalls/${firewall}/actions/apply_to_resources`, { apply_to: targets });

  const owned = { servers: id, volumes: volume, networks: network, firewalls: firewall, floating_ips: floating };
  const all = { ...owned, ssh_keys: key, placement_groups: group };
  for (const [kind, one] of Object.entries({ ...all, server_types: 23, locations: 2, images: 1001 })) {
    await get(`/${kind}`);
    await get(`/${kind}/${one}`);
  }
  for (const [kind, one] of Object.entries(all)) await call('PUT', `/${kind}/${one}`, { labels: { a: 'b' } });
  for (const [kind, one] of Object.entries(owned)) await get(`/${kind}/${one}/actions`);
  for (const kind of ['servers', 'volumes', 'networks'] as const) {
    await post(`/${kind}/${owned[kind]}/actions/change_protection`, { delete: false });
  }
  await get('/pricing');
  cloud.backdate(id);
  const now = Date.now();
  const [start, end] = [now - 40 * 86_400_000, now].map((time) => new Date(time).toISOString());
  const { metrics } = await get(`/servers/${id}/metrics?type=cpu,disk,network&start=${start}&end=${end}&step=60`);
  // The description's prose: these series, at most 500 samples by a wider step, and only the last 30 days.
  expect(Object.keys(metrics.time_series)).toHaveLength(9);
  expect(metrics.time_series).toHaveProperty(['network.0.bandwidth.out']);
  expect(metrics.step).toBe((40 * 86_400) / 500);
  expect(metrics.time_series.cpu.values).toHaveLength((500 * 30) / 40);

  await get('/servers/1');
  await call('POST', `/servers/${id}/actions/change_type`, { server_type: 'cax21', upgrade_disk: true });
  await call('POST', '/servers', {});
  await call('POST', '/networks', { name: 'n', ip_range: '10.1.0.0/16' });

  await act('shutdown');
  const { action } = await act('change_type', { server_type: 'cax21', upgrade_disk: true });
  for (const path of [`/actions?id=${action.id}`, '/servers/actions', `/servers/actions/${action.id}`]) await get(path);
  for (const verb of ['poweroff', 'disable_backup', 'disable_rescue', 'detach_iso']) await act(verb);
  await act('remove_from_placement_group');
  await act('add_to_placement_group', { placement_group: group });
  const ip = (await server(id)).public_net.ipv4.id;
  await post(`/primary_ips/${ip}/actions/unassign`);
  await call('DELETE', `/primary_ips/${ip}`);
  await server(id);
  await post('/primary_ips', { type: 'ipv4', assignee_id: id });
  await act('poweron');

  await post(`/volumes/${volume}/actions/resize`, { size: 20 });
  for (const verb of ['detach', 'attach', 'detach']) await post(`/volumes/${volume}/actions/${verb}`, { server: id });
  for (const verb of ['unassign', 'assign', 'unassign'])
    await post(`/floating_ips/${floating}/actions/${verb}`, { server: id });
  await act('detach_from_network', { network });
  await post(`/networks/${network}/actions/delete_subnet`, subnet);
  const self = { type: 'server', server: { id } };
  await post(`/firewalls/${firewall}/actions/remove_from_resources`, { remove_from: [...targets, self] });
  for (const [kind, one] of Object.entries(all)) await call('DELETE', `/${kind}/${one}`);
  return exchanges;
}
