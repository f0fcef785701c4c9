import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import type { Json } from '../../support/lab-cloud.js';
import { testDirectory, type Setting } from '../../support/lab-provider.js';

/** Set this to the real provider's binary to hold it to the same tests. */
const REAL_PROVIDER = process.env.K3S_RESCALE_REAL_PROVIDER;

const POOL = `
variable "type" { default = "cax11" }
variable "size" { default = 1 }
resource "hcloud_server" "pool" {
  count       = var.size
  name        = "pool-\${count.index}"
  server_type = var.type
  image       = "ubuntu-24.04"
  location    = "nbg1"
}`;

const NETWORK = `
resource "hcloud_network" "main" {
  name     = "main"
  ip_range = "10.0.0.0/16"
}
resource "hcloud_network_subnet" "nodes" {
  network_id   = hcloud_network.main.id
  type         = "cloud"
  network_zone = "eu-central"
  ip_range     = "10.0.1.0/24"
}`;

const node = (body: string) => `${NETWORK}
resource "hcloud_server" "node" {
  name        = "node"
  server_type = "cax11"
  image       = "ubuntu-24.04"
  location    = "nbg1"
  depends_on  = [hcloud_network_subnet.nodes]
  ${body}
}`;

const link = (fields: string) => `network {\nnetwork_id = hcloud_network.main.id\n${fields}\n}\n`;

async function applied(setting: Setting, configuration: string, ...args: string[]) {
  const lab = await testDirectory(setting);
  lab.write('main.tf', configuration);
  await lab.apply(...args);
  lab.history.length = 0;
  const writes: string[] = [];
  lab.cloud.on('request', ({ method, path }) => method !== 'GET' && writes.push(path.replace(/.*\/actions\//, '')));
  const stored = (): Json =>
    JSON.parse(readFileSync(join(lab.cwd, 'terraform.tfstate'), 'utf8')).resources.find(
      ({ type }: Json) => type === 'hcloud_server',
    ).instances[0];
  return { ...lab, writes, stored, machine: lab.cloud.machines()[0]! };
}

const actionsOf = (plan: Json) =>
  plan.resource_changes
    .filter(({ change }: Json) => change.actions[0] !== 'no-op')
    .map(({ address, change }: Json) => `${change.actions.join('+')} ${address}`);

describe.for([
  { name: 'the stand-in provider', realProvider: undefined, skip: false },
  { name: 'the real provider', realProvider: REAL_PROVIDER, skip: !REAL_PROVIDER },
])('$name', ({ realProvider, skip }) => {
  const test = it.skipIf(skip);
  const setting = { realProvider };

  test('cuts the power of every running server in a pool to resize it', async () => {
    const { apply, history, stored } = await applied(setting, POOL, '-var=size=2');
    await apply('-var=size=2', '-var=type=cax21');
    for (const name of ['pool-0', 'pool-1']) {
      const own = history.filter((event) => event.startsWith(name));
      expect(own).toEqual([`${name} power-off hard`, `${name} cax21 80`, `${name} power-on`]);
    }
    expect(stored().attributes).toMatchObject({ server_type: 'cax21', primary_disk_size: 80 });
  });

  test('applies a saved plan to a stopped server with one call, and never starts it', async () => {
    const { plan, succeed, faults, machine, writes, stored } = await applied({ ...setting, binary: 'terraform' }, POOL);
    await plan('-var=type=cax21');
    machine.powerOff('graceful');
    faults.turnOn('stays-off');
    await succeed('apply', 'saved');
    expect(writes).toEqual(['change_type']);
    expect(stored().attributes).toMatchObject({ server_type: 'cax21', status: 'off' });
  });

  test.for([
    ['change-refused', 'resource_unavailable'],
    ['change-fails', 'action_failed'],
  ] as const)('leaves the server off and the state as it was under %s', async ([fault, code]) => {
    const { attempt, faults, machine, stored } = await applied(setting, POOL);
    faults.turnOn(fault);
    const { code: exit, stderr } = await attempt('apply', '-auto-approve', '-var=type=cax21');
    expect([exit, machine.powered]).toEqual([1, false]);
    expect(stderr).toContain(`(${code}, `);
    expect(stored().status).toBeUndefined();
    expect(stored().attributes).toMatchObject({ server_type: 'cax11', status: 'running' });
  });

  test.for(['rate-limited', 'api-flaky'] as const)('gets through %s', async (fault) => {
    const { apply, cloud, faults, history } = await applied(setting, POOL);
    const refused: number[] = [];
    cloud.on('request', ({ status }) => status >= 400 && refused.push(status));
    faults.turnOn(fault);
    await apply('-var=type=cax21');
    expect(refused).not.toEqual([]);
    expect(history).toEqual(['pool-0 power-off hard', 'pool-0 cax21 80', 'pool-0 power-on']);
  });

  test('drops the private link, cuts the power and deletes an address in updates that plan as in place', async () => {
    const lab = await applied(setting, node(link('ip = "10.0.1.10"')));
    lab.write('main.tf', node(`${link('ip = "10.0.1.11"')} public_net { ipv4_enabled = false }`));
    expect(actionsOf(await lab.plan())).toEqual(['update hcloud_server.node']);
    await lab.succeed('apply', 'saved');
    expect(lab.writes.join(' ')).toMatch(
      /^detach_from_network attach_to_network poweroff unassign \/primary_ips\/\d+ poweron$/,
    );
    expect(lab.machine.privateIp).toBe('10.0.1.11');
  });

  test('never settles on a network block with neither an address nor aliases', async () => {
    const { plan } = await applied(setting, node(link('')));
    expect(actionsOf(await plan())).toEqual(['update hcloud_server.node']);
  });

  test('replaces an imported server unless user_data is ignored, and then adopts it without a write', async () => {
    const body = `user_data = "#cloud-config"\n${link('ip = "10.0.1.10"\nalias_ips = []')}`;
    const { cwd, write, plan, apply, succeed, writes } = await applied(setting, node(body));
    const { resources } = JSON.parse(readFileSync(join(cwd, 'terraform.tfstate'), 'utf8'));
    const blocks = resources.map((r: Json) => ({ to: `${r.type}.${r.name}`, id: r.instances[0].attributes.id }));
    write('imports.tf.json', JSON.stringify({ import: blocks }));
    rmSync(join(cwd, 'terraform.tfstate'));
    expect(actionsOf(await plan())).toEqual(['delete+create hcloud_server.node']);

    write('main.tf', node(`${body} lifecycle { ignore_changes = [user_data] }`));
    expect(await apply()).toContain('3 imported, 0 added, 1 changed, 0 destroyed');
    expect(writes).toEqual([]);
    await succeed('plan', '-detailed-exitcode');
  });

  test('serves modules, lookups and every other resource, from creation to destruction', async () => {
    const { cwd, cloud, write, apply, succeed, get } = await testDirectory(setting);
    mkdirSync(join(cwd, 'host'));
    write('host/main.tf', HOST_MODULE);
    write('main.tf', NETWORK + MODULAR);
    await succeed('get');
    await apply();
    await succeed('plan', '-detailed-exitcode');
    expect(JSON.parse(await succeed('output', '-json', 'found'))).toEqual({
      addresses: ['10.0.1.10', '10.0.1.11'],
      cores: 4,
      key: 'ssh-ed25519 AAAA me',
      range: '10.0.0.0/16',
      type: 'cax11',
    });
    expect(cloud.machines().map(({ identity }) => cloud.volumesOf(identity.id).length)).toEqual([1, 1]);

    await apply('-destroy');
    for (const kind of ['servers', 'volumes', 'networks', 'firewalls', 'ssh_keys', 'placement_groups']) {
      expect((await get(`/${kind}`))[kind], kind).toEqual([]);
    }
  });
});

it.each(['SIGINT', 'SIGKILL'] as const)('gives up its calls on %s, and serves the next run', async (signal) => {
  // At this pace no action ends while the test lasts, so only the signal can end the run.
  const { begin, cloud, write, succeed } = await testDirectory({ pace: 100_000 });
  write('main.tf', POOL);
  const polling = new Promise<void>((resolve) => cloud.on('request', ({ path }) => path === '/actions' && resolve()));
  const run = begin('apply', '-auto-approve');
  await polling;
  run.signal(signal);
  expect((await run.finished).code).not.toBe(0);

  await succeed('plan');
  const paths: string[] = [];
  cloud.on('request', ({ path }) => paths.push(path));
  await succeed('plan');
  expect(paths).not.toContain('/actions');
});

const HOST_MODULE = `
terraform {
  required_providers {
    hcloud = { source = "hetznercloud/hcloud" }
  }
}
variable "node" {}
data "hcloud_image" "system" {
  name              = "debian-12"
  with_architecture = "arm"
}
resource "hcloud_server" "server" {
  name               = var.node.name
  server_type        = "cax11"
  image              = data.hcloud_image.system.id
  location           = "nbg1"
  labels             = { role = "worker" }
  ssh_keys           = [var.node.key]
  firewall_ids       = [var.node.firewall]
  placement_group_id = var.node.group
}
resource "hcloud_server_network" "server" {
  server_id = hcloud_server.server.id
  subnet_id = var.node.subnet
  ip        = var.node.ip
}
resource "hcloud_volume" "data" {
  name     = var.node.name
  size     = 10
  location = "nbg1"
}
resource "hcloud_volume_attachment" "data" {
  volume_id  = hcloud_volume.data.id
  server_id  = hcloud_server.server.id
  depends_on = [hcloud_server_network.server]
}`;

const MODULAR = `
resource "hcloud_ssh_key" "admin" {
  name       = "admin"
  public_key = "ssh-ed25519 AAAA me"
}
resource "hcloud_placement_group" "spread" {
  name = "spread"
  type = "spread"
}
resource "hcloud_firewall" "nodes" {
  name = "nodes"
  rule {
    direction  = "in"
    protocol   = "icmp"
    source_ips = ["::/0", "0.0.0.0/0"]
  }
}
module "host" {
  source   = "./host"
  for_each = { a = "10.0.1.10", b = "10.0.1.11" }
  node = {
    name     = each.key
    ip       = each.value
    key      = hcloud_ssh_key.admin.id
    firewall = hcloud_firewall.nodes.id
    group    = hcloud_placement_group.spread.id
    subnet   = hcloud_network_subnet.nodes.id
  }
}
data "hcloud_servers" "workers" {
  with_selector = "role=worker"
  depends_on    = [module.host]
}
data "hcloud_server" "first" { id = data.hcloud_servers.workers.servers[0].id }
data "hcloud_network" "main" { id = hcloud_network.main.id }
data "hcloud_ssh_key" "admin" { fingerprint = hcloud_ssh_key.admin.fingerprint }
data "hcloud_server_type" "next" { name = "cax21" }
output "found" {
  value = {
    addresses = sort([for server in data.hcloud_servers.workers.servers : one(server.network).ip])
    cores     = data.hcloud_server_type.next.cores
    key       = data.hcloud_ssh_key.admin.public_key
    range     = data.hcloud_network.main.ip_range
    type      = data.hcloud_server.first.server_type
  }
}`;
