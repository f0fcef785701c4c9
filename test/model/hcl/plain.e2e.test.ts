// Each edit is pasted into real HCL, and the next plan must have exactly the types that were wanted.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readPlaces } from '../../../clients/terraform/source-files.js';
import { plannedServers, readPlan } from '../../../inspector/index.js';
import { readConfiguration } from '../../../model/hcl/configuration.js';
import { plainEdits } from '../../../model/hcl/plain.js';
import { testDirectory } from '../../support/lab-provider.js';

const server = (name: string, ...lines: string[]) =>
  `resource "hcloud_server" "${name}" {\n  name = "${name}"\n  image = "ubuntu-24.04"\n  ${lines.join('\n  ')}\n}\n`;
const variable = (name: string, value = '"cax11"') => `variable "${name}" { default = ${value} }\n`;

const MAIN = [
  server('literal', 'server_type = "cax11" # literal'),
  variable('pool'),
  server('pool', 'count = 3', 'server_type = var.pool'),
  variable('one'),
  server('one', 'count = 3', 'server_type = lookup({ "0" = "cax31" }, count.index, var.one)'),
  variable('shared'),
  server('sharer', 'server_type = var.shared # sharer'),
  server('router', 'server_type = var.shared'),
  variable('nodes', '{}'),
  server('map', 'for_each = var.nodes', 'server_type = each.value.size'),
  server('set', 'for_each = toset(["a", "b", "c"])', 'server_type = "cax11" # set'),
  'module "node" {\n  source = "./node"\n  count = 3\n  size = "cax11" # call\n}\n',
].join('');
const MODULE = `terraform {\n required_providers {\n hcloud = { source = "hetznercloud/hcloud" }\n }\n}\n${variable('size')}${server('this', 'server_type = var.size')}`;
const TFVARS = 'nodes = {\n  pool = { size = "cax11" }\n  a = { size = "cax11" }\n}\npool = "cax11"\n';

const WANTED = [
  'hcloud_server.literal',
  ...[0, 1, 2].map((index) => `hcloud_server.pool[${index}]`),
  'hcloud_server.one[2]',
  'hcloud_server.sharer',
  'hcloud_server.map["a"]',
  'hcloud_server.set["b"]',
  'module.node[1].hcloud_server.this',
];

test('literals, variables, count, for_each and a module call', async () => {
  const directory = await testDirectory();
  mkdirSync(join(directory.cwd, 'node'));
  directory.write('node/main.tf', MODULE);
  directory.write('main.tf', MAIN);
  directory.write('terraform.tfvars', `\uFEFF${TFVARS.replaceAll('\n', '\r\n')}`);
  await directory.succeed('get');
  const plan = async () => readPlan(JSON.stringify(await directory.plan()));

  const before = await plan();
  const wishes = plannedServers(before).map(({ address, typeAfter }) => ({
    address,
    configured: typeAfter!,
    wanted: WANTED.includes(address) ? 'cax21' : typeAfter!,
  }));
  const places = readPlaces(directory.cwd);
  const edits = plainEdits(wishes, readConfiguration(before.rootModule, before.variables), places);
  const hclIn = (place: string) => edits.find(({ where }) => where.includes(place))!.hcl;
  expect(edits).toHaveLength(7);
  expect(hclIn('In terraform.tfvars:5')).toBe('pool = "cax21"');
  expect(hclIn('"one"')).toBe('server_type = lookup({ "0" = "cax31", "2" = "cax21" }, count.index, var.one)');
  expect(hclIn('var.nodes (terraform.tfvars:1)')).toBe('# in the entry "a"\nsize = "cax21"');

  const main = MAIN.replace(/server_type.*# literal/, hclIn('main.tf:1, resource "hcloud_server" "literal"'))
    .replace(/server_type = lookup.*/, hclIn('"one"'))
    .replace(/server_type.*# sharer/, hclIn('"sharer"'))
    .replace(/server_type.*# set/, hclIn('"set"'))
    .replace(/size.*# call/, hclIn('module "node"'));
  directory.write('main.tf', main);
  directory.write(
    'terraform.tfvars',
    TFVARS.replace('pool = "cax11"', hclIn('In terraform.tfvars')).replace(
      / a = .*/,
      `a = {\n${hclIn('var.nodes')}\n}`,
    ),
  );
  const after = plannedServers(await plan()).map(({ address, typeAfter }) => [address, typeAfter]);
  expect(after).toEqual(wishes.map(({ address, wanted }) => [address, wanted]));
});
