import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { ROOT } from '../../support/command.js';
import { startLab, type Lab } from '../../support/lab.js';
import { PATIENTLY } from '../../support/manifests.js';

interface Change {
  address: string;
  type: string;
  change: { actions: string[]; before: Record<string, unknown>; after: Record<string, unknown> };
}

const RECORDED = join(ROOT, '../shared/data/plans/kube-hetzner');
const AGENT = 'module.kube-hetzner.module.agents["0-0-worker-nbg1"].hcloud_server.server';
const WRITER = 'module.kube-hetzner.terraform_data.agent_config["0-0-worker-nbg1"]';

type Edit = (text: string) => string;
const resize =
  (pool: string): Edit =>
  (text) =>
    text.replace(new RegExp(`("${pool}"\\s+server_type =) "cax11"`), '$1 "cax21"');
const nodes =
  (entry: string, first = ''): Edit =>
  (text) =>
    text.replace(/count += 3/, `nodes = { "0" = { ${first}${entry} }, "1" = { ${entry} }, "2" = { ${entry} } }`);
const KEEP_NAME = 'append_index_to_node_name = false';
const reserve: Edit = (text) => text.replace('args = []', 'args = ["kube-reserved=memory=777Mi"]');

let lab: Lab;
let original: string;

beforeAll(async () => {
  lab = await startLab({ layout: 'kube-hetzner' });
  original = readFileSync(join(lab.dir, 'kube.tf'), 'utf8');
});
afterAll(() => lab?.down());

function edit(edits: Edit[]): void {
  writeFileSync(
    join(lab.dir, 'kube.tf'),
    edits.reduce((text, change) => change(text), original),
  );
}

/** What a plan does to servers and config writers. Of the real module, 2.18 has null_resource for terraform_data. */
function shapeOf(plan: { resource_changes: Change[] }): string[] {
  return plan.resource_changes
    .filter(({ address, change }) => change.actions[0] !== 'no-op' && /hcloud_server\.|_config\[/.test(address))
    .map(({ address, type, change: { actions, before, after } }) => {
      const differs = Object.keys(before).filter((key) => JSON.stringify(before[key]) !== JSON.stringify(after[key]));
      return [
        address.replace('null_resource', 'terraform_data'),
        actions,
        type === 'hcloud_server' ? differs : [],
      ].join(' ');
    })
    .sort();
}

describe.skipIf(!existsSync(RECORDED))("plans have the shape of the real module's", () => {
  test.each<[string, Edit[], string?]>([
    ['no-op', []],
    ['count-to-map-renames', [nodes('')]],
    ['count-to-map-names-kept', [nodes(KEEP_NAME)]],
    ['resize-pool', [resize('worker-nbg1')]],
    ['resize-pool-targeted', [resize('worker-nbg1')], AGENT],
    ['v3-resize-one-agent', [nodes(KEEP_NAME, 'server_type = "cax21", ')]],
    ['v3-resize-control-plane', [resize('control-plane-nbg1')]],
    ['kubelet-all', [reserve]],
    ['kubelet-targeted', [reserve], WRITER],
    ['kubelet-targeted-pulls-servers', [reserve, resize('worker-nbg1')], WRITER],
  ])('%s', async (name, edits, target) => {
    edit(edits);
    expect(await lab.terraform(['plan', '-out=plan', ...(target ? [`-target=${target}`] : [])])).toMatchObject({
      code: 0,
    });
    const plan = JSON.parse((await lab.terraform(['show', '-json', 'plan'])).stdout);
    expect(shapeOf(plan)).toEqual(shapeOf(JSON.parse(readFileSync(join(RECORDED, `${name}.json`), 'utf8'))));
  });
});

test('nodes have three letters for a name, no public address, and /var on btrfs', async () => {
  expect(lab.servers.map(({ name, node }) => [name, node])).toEqual([
    [expect.stringMatching(/^lab-control-plane-nbg1-[a-z]{3}$/), 'control-plane-nbg1/0'],
    ...[0, 1, 2].map((key) => [expect.stringMatching(/^lab-worker-nbg1-[a-z]{3}$/), `worker-nbg1/${key}`]),
    ['lab-nat-router', undefined],
  ]);
  expect((await lab.hetzner(`/servers/${lab.servers[1]!.id}`)).server.public_net).toMatchObject({
    ipv4: null,
    ipv6: null,
  });
  expect((await lab.ssh('worker-nbg1/0', 'findmnt -n -o FSTYPE /var')).stdout).toBe('btrfs\n');
  expect(await lab.kubectl(['config', 'current-context'])).toBe('first-control-plane\n');
  expect(await lab.kubectl(['get', 'daemonsets', '-A', '-o', 'name'])).toContain('kured');
});

test("a config writer changes its own node's kubelet, and restarts k3s there alone", async () => {
  const reserved = async (index: number) => {
    const configz = await lab.kubectl(['get', '--raw', `/api/v1/nodes/${lab.servers[index]!.name}/proxy/configz`]);
    return JSON.parse(configz).kubeletconfig.kubeReserved.memory;
  };
  onTestFinished(async () => {
    edit([]);
    expect(await lab.terraform(['apply', '-auto-approve', `-target=${WRITER}`])).toMatchObject({ code: 0 });
  });
  edit([reserve]);
  expect(await lab.terraform(['apply', '-auto-approve', `-target=${WRITER}`])).toMatchObject({ code: 0 });
  await expect.poll(() => Promise.all([0, 1, 2].map(reserved)), PATIENTLY).toEqual(['512Mi', '777Mi', '300Mi']);
  expect((await lab.ledger()).summary.k3sRestarts).toBe(1);
});
