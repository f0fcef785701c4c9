import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { hclLayout } from '../../../lab/layouts/hcl.js';
import { kubeHetznerLayout } from '../../../lab/layouts/kube-hetzner.js';
import type { Layout } from '../../../lab/layouts/layout.js';
import type { LabSettings } from '../../../lab/settings.js';
import {
  Inexpressible,
  nextKey,
  poolAt,
  poolNamed,
  typeAt,
  withoutServer,
  withServer,
  withType,
} from '../../../model/hcl/pools.js';
import { ROOT, scratchDirectory } from '../../support/command.js';
import { type Files, problemIn, server, variable, writeFiles } from '../../support/hcl.js';

/** A project whose edits follow each other. */
async function open(directory: string, flags?: string[]) {
  const problem = await problemIn(directory, [], flags);
  const { variables } = problem;
  let { sources } = problem;
  return {
    add: (address: string, options = {}) => void (sources = withServer({ sources, variables }, address, options)),
    remove: (address: string) => void (sources = withoutServer({ sources, variables }, address)),
    retype: (address: string, type: string) => void (sources = withType({ sources, variables }, address, type)),
    pool: (address: string) => poolAt(sources, variables, address),
    named: (name: string) => poolNamed(sources, variables, name),
    type: (address: string) => typeAt(sources, variables, address),
    texts: () => Object.fromEntries(sources.rewrites.map(({ file, text }) => [file.name, text])),
    saved: () => Object.fromEntries(sources.rewrites.map(({ file }) => [file.name, file.text])),
  };
}

const project = (files: Files, flags?: string[]) => open(writeFiles(files), flags);

async function lab(layout: Layout, workers = 3) {
  const directory = scratchDirectory();
  await layout.writeProject({ directory, controlPlanes: 1, workers, datastore: 'etcd' } as LabSettings);
  return open(directory);
}

function fixture(name: string) {
  const directory = scratchDirectory();
  cpSync(join(ROOT, 'test/fixtures/modules', name), directory, { recursive: true });
  return open(directory);
}

describe('a count', () => {
  const worker = (index: number) => `hcloud_server.worker[${index}]`;

  test('a pool is replaced by way of a spare server, and only its type is left changed', async () => {
    const files = await lab(hclLayout);
    expect(nextKey(files.pool(worker(0))!)).toBe(3);
    files.add(worker(3), { type: 'cx33' });
    for (const index of [0, 1, 2]) {
      expect(files.type(worker(index))).toBe('cax11');
      files.retype(worker(index), 'cx33');
    }
    expect([0, 1, 2, 3].map((index) => files.type(worker(index)))).toEqual(Array(4).fill('cx33'));
    files.remove(worker(3));
    const before = files.saved()['terraform.tfvars']!;
    expect(files.texts()).toEqual({
      'terraform.tfvars': before.replace('worker_type = "cax11"', 'worker_type = "cx33"'),
    });
  });

  test.each([0, 3])('a server that is added to %i and removed again leaves no exception behind', async (count) => {
    const files = await lab(hclLayout, count);
    files.add(worker(count), { type: count === 0 ? undefined : 'cx33' });
    const added = files.texts();
    files.add(worker(count), {});
    expect([files.texts(), files.named('worker')?.keys.length]).toEqual([added, count + 1]);
    files.remove(worker(count));
    files.remove(worker(count));
    expect([files.texts(), files.type(worker(count))]).toEqual([{}, undefined]);
  });

  test('only its end can change', async () => {
    const files = await lab(hclLayout);
    expect(() => files.remove(worker(0))).toThrow('can only drop its last server, hcloud_server.worker[2]');
    expect(() => files.add(worker(4))).toThrow(Inexpressible);
  });

  test('in a module, it is raised in the input of that call alone', async () => {
    const files = await fixture('pools');
    const pool = files.named('workers')!;
    files.add(pool.addressOf(3));
    expect(files.texts()['terraform.tfvars']).toContain('{ type = "cax11", count = 4 } # web');
    files.retype(pool.addressOf(3), 'cx33');
    const types = [pool.addressOf(3), pool.addressOf(0), files.named('system')!.addressOf(0)].map(files.type);
    expect(types).toEqual(['cx33', 'cax11', 'cax11']);
    files.remove(pool.addressOf(3));
    expect([files.texts(), files.named('node')]).toEqual([{}, undefined]);
  });

  test('the length of a list grows by an item, and a single block is no pool', async () => {
    const files = await fixture('joiners');
    files.add('module.workers.hcloud_server.node[2]', { type: 'cx33' });
    expect(files.texts()['terraform.tfvars']).toContain('["cax11", "cax11", "cx33"]');
    files.remove('module.workers.hcloud_server.node[2]');
    expect([files.texts(), files.pool('hcloud_server.seed')]).toEqual([{}, undefined]);
    expect(() => files.remove('hcloud_server.seed')).toThrow('is a block of its own');
  });

  test('a value from a flag is edited, to be printed', async () => {
    const main = `variable "n" {}\n${server('worker', 'count = var.n - 1', 'server_type = "cax11"')}`;
    const files = await project({ 'main.tf': main }, ['-var=n=3']);
    files.add(worker(2));
    expect(Object.values(files.texts()).join()).toMatch(/^n = "?4"?\s*$/);
  });

  test.each([
    [
      'is shared',
      server('other', 'count = var.n', 'server_type = "cax11"'),
      '"cax11"',
      'also change hcloud_server.other[2]',
    ],
    ['outruns a list', '', '["cax11", "cax11"][count.index]', 'it would have no server_type'],
  ])('one that %s is refused', async (_, more, type, reason) => {
    const main = variable('n', '2') + server('worker', 'count = var.n', `server_type = ${type}`) + more;
    const files = await project({ 'main.tf': main });
    expect(() => files.add(worker(2))).toThrow(reason);
  });

  test('one that cannot be followed is refused', async () => {
    const files = await project({ 'main.tf': server('worker', 'count = data.x.y.n', 'server_type = "cax11"') });
    expect(() => files.pool(worker(0))).toThrow('cannot be worked out');
  });
});

describe('a for_each', () => {
  const node = (key: string) => `hcloud_server.node["${key}"]`;
  const block = (each: string) =>
    server(
      'node',
      `for_each = ${each}`,
      'name = each.value.name',
      'server_type = each.value.type',
      'network {',
      '  ip = each.value.ip',
      '}',
    );
  const entry = (key: string, name: string, type: string, host: number) =>
    `  "${key}" = { name = "${name}", type = "${type}", ip = "10.0.1.${host}" }`;

  test('an entry is copied with the next name and a free address, in the line ends of its file', async () => {
    const tfvars = (...lines: string[]) => ['nodes = {', ...lines, '}', ''].join('\r\n');
    const [first, second] = [entry('w-01', 'prod-w-01', 'cax11', 10), entry('w-02', 'prod-w-02', 'cax21', 11)];
    const other = server('db', 'server_type = "cax11"', 'network {', '  ip = "10.0.1.12"', '}');
    const files = await project({
      'main.tf': `variable "nodes" {}\n${block('var.nodes')}${other}`,
      'terraform.tfvars': tfvars(`${first} # old`, second),
    });
    expect(nextKey(files.pool(node('w-01'))!)).toBe('w-03');
    files.add(node('w-03'), { like: node('w-01'), type: 'cx33' });
    files.remove(node('w-01'));
    expect(files.texts()).toEqual({ 'terraform.tfvars': tfvars(second, entry('w-03', 'prod-w-03', 'cx33', 13)) });
  });

  test.each([
    ['name = "alice", type = "cax11", ip = "10.0.1.1"', 'a value of its own for name'],
    ['name = "w1", type = "cax11", ip = "10.0.1.1", primary_ip_id = 7', 'a value of its own for primary_ip_id'],
    ['name = "w1", type = "cax11", ip = "10.0.${1}.1"', 'the same private address as'],
  ])('an entry with %s cannot be copied', async (settings, reason) => {
    const files = await project({ 'main.tf': block(`{ w1 = { ${settings} } }`) });
    expect(() => files.add(node('w2'))).toThrow(reason);
  });

  test('a set around a module call gains and loses a word', async () => {
    const call = (keys: string) =>
      `module "node" {\n  source = "./n"\n  for_each = toset(${keys})\n  type = "cax11"\n}\n`;
    const files = await project({
      'main.tf': call('["w1", "w2"]'),
      'n/main.tf': `variable "type" {}\n${server('this', 'server_type = var.type')}`,
    });
    const pool = files.named('node')!;
    expect(pool.addressOf(nextKey(pool))).toBe('module.node["w3"].hcloud_server.this');
    files.add(pool.addressOf('w3'), { type: 'cx33' });
    files.retype(pool.addressOf('w2'), 'cx33');
    files.remove(pool.addressOf('w1'));
    expect(files.texts()).toEqual({ 'main.tf': call('["w2", "w3"]').replace('cax11', 'cx33') });
  });

  test('a list of objects in JSON stays JSON', async () => {
    const item = (n: number) => ({ name: `w${n}`, type: 'cax11', ip: `10.0.1.${n}` });
    const files = await project({
      'main.tf': `variable "nodes" {}\n${block('{ for n in var.nodes : n.name => n }')}`,
      'terraform.tfvars.json': JSON.stringify({ nodes: [item(1), item(2)] }, null, 2),
    });
    files.add(node('w3'));
    files.add(node('w4'));
    files.remove(node('w4'));
    files.remove(node('w1'));
    expect(JSON.parse(files.texts()['terraform.tfvars.json']!)).toEqual({ nodes: [item(2), item(3)] });
  });

  test('an item whose removal would move the others to new addresses stays', async () => {
    const each = '{ for i, n in ["w1", "w2"] : n => { name = n, type = "cax11", ip = "10.0.1.${i}" } }';
    const files = await project({ 'main.tf': block(each) });
    expect(() => files.remove(node('w1'))).toThrow('would also change hcloud_server.node["w2"]');
  });
});

describe('kube-hetzner', () => {
  const agent = (key: number) => `module.kube-hetzner.module.agents["0-${key}-worker-nbg1"].hcloud_server.server`;

  test('a pool is replaced key by key, and the new type ends up on the pool', async () => {
    const files = await lab(kubeHetznerLayout);
    for (const old of [0, 1, 2]) {
      const pool = files.pool(agent(old))!;
      expect([pool.kind, pool.addressOf(nextKey(pool))]).toEqual(['keyed', agent(old + 3)]);
      files.add(agent(old + 3), { like: agent(old), type: 'cx33' });
      expect([old, old + 3].map(agent).map(files.type)).toEqual(['cax11', 'cx33']);
      files.remove(agent(old));
    }
    const nodes = [3, 4, 5].map(
      (key) => `        "${key}" = {\n          append_index_to_node_name = false\n        }\n`,
    );
    const saved = files.saved()['kube.tf']!;
    const wanted = saved
      .replace(/(worker-nbg1"\s+server_type = )"cax11"/, '$1"cx33"')
      .replace('count       = 3', `nodes = {\n${nodes.join('')}      }`);
    expect(files.texts()).toEqual({ 'kube.tf': wanted });
  });

  test('a count stays a count while it can, and an emptied pool keeps its place', async () => {
    const files = await lab(kubeHetznerLayout, 1);
    files.add(agent(1), { type: 'cax11' });
    expect(files.texts()['kube.tf']).toContain('count       = 2');
    files.remove(agent(0));
    files.remove(agent(1));
    expect(files.texts()['kube.tf']).toMatch(/taints += \[\]\n +count += 0\n/);
    expect(files.named('worker-nbg1')?.keys).toEqual([]);
    files.add(agent(0), { type: 'cx33' });
    expect([files.type(agent(0)), Object.keys(files.texts())]).toEqual(['cx33', ['kube.tf']]);
  });

  test('a control plane cannot have a type of its own before 3.0', async () => {
    const files = await lab(kubeHetznerLayout);
    const address = files.named('control-plane-nbg1')!.addressOf(1);
    expect(() => files.add(address, { type: 'cx33' })).toThrow('Before kube-hetzner 3.0');
  });
});
