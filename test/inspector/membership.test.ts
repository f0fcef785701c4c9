import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { halfOf } from '../../inspector/forecast.js';
import { belongingsOf, readPlan } from '../../inspector/index.js';
import { refusalsOf } from '../../inspector/inspect.js';
import {
  entry,
  hasOutsidePlans,
  type Json,
  judge,
  OUTSIDE_PLANS,
  planOf,
  recorded,
  rules,
  server,
} from '../support/plans.js';

const read = (plan: Json) => readPlan(JSON.stringify(plan));
const created = (address: string, after: Json = {}) => entry(address, ['create'], { after });
const deleted = (address: string, before: Json = {}) => entry(address, ['delete'], { before });
const addresses = (entries: Json[]): string[] => entries.map(({ address }) => address);

/** Checks that exactly `own` belongs to the first of them. */
function expectBelongings(own: Json[], others: Json[]) {
  expect(belongingsOf(read(planOf(...own, ...others)), own[0].address)).toEqual(addresses(own));
}

describe('belongings', () => {
  test("our stack's volumes and placement group go by name", () => {
    const fresh = (address: string) => {
      const one = server(address, ['create']);
      return { ...one, change: { ...one.change, after_unknown: { placement_group_id: true } } };
    };
    expectBelongings(
      [
        fresh('hcloud_server.web_1'),
        ...[
          'volume.web_1_data',
          'volume_attachment.web_1_data',
          'placement_group.web_0',
          'ssh_key.admin',
          'firewall.nodes',
        ].map((name) => created(`hcloud_${name}`)),
      ],
      [
        fresh('hcloud_server.web_10'),
        created('hcloud_volume.web_10_data'),
        created('hcloud_placement_group.web_1'),
        created('hcloud_firewall.all', { apply_to: [{ label_selector: 'a' }] }),
      ],
    );
  });

  test("kube-hetzner's go by module instance and key, and not to the control plane of that key", () => {
    const host = 'module.k.module.agents["0-3-web"]';
    expectBelongings(
      [
        server(`${host}.hcloud_server.server`, ['create']),
        created(`${host}.random_string.server`),
        ...['terraform_data.agent_config', 'null_resource.agents', 'hcloud_volume.longhorn_volume'].map((name) =>
          created(`module.k.${name}["0-3-web"]`),
        ),
      ],
      [
        'terraform_data.control_plane_config["0-3-web"]',
        'terraform_data.agents["0-4-web"]',
        'terraform_data.kustomization',
      ].map((name) => created(`module.k.${name}`)),
    );
  });

  test('a module instance that holds a whole pool belongs to no one server', () => {
    const pool = 'module.pools["web"]';
    expectBelongings(
      [server(`${pool}.hcloud_server.node[0]`, ['create']), created(`${pool}.hcloud_rdns.node[0]`)],
      [created(`${pool}.hcloud_load_balancer.web`), created('hcloud_volume.other[0]')],
    );
  });

  test("an index that two pools have goes to the pool in the resource's name", () => {
    expectBelongings(
      [server('hcloud_server.worker[1]', ['create']), created('hcloud_volume.worker_data[1]')],
      [server('hcloud_server.master[1]', ['create']), created('hcloud_volume.master_data[1]')],
    );
  });

  test("a server's id beats the key, either way", () => {
    const firewall = (name: string, ids: number[]) =>
      entry(`hcloud_firewall_attachment.${name}`, ['update'], {
        before: { server_ids: [7, 8] },
        after: { server_ids: ids },
      });
    expectBelongings(
      [
        server('hcloud_server.worker[1]', ['delete'], { id: '7' }),
        deleted('hcloud_primary_ip.spare', { assignee_id: 7 }),
        deleted('hcloud_placement_group.a', { servers: [7] }),
        firewall('a', [8]),
      ],
      [
        deleted('hcloud_volume.data[1]', { server_id: 8 }),
        deleted('hcloud_placement_group.b', { servers: [7, 8] }),
        firewall('b', []),
      ],
    );
  });
});

describe('--expect add', () => {
  const NEW = 'hcloud_server.web_3';
  const addition = [server(NEW, ['create'], { server_type: 'cx33' }), created('hcloud_volume_attachment.web_3_data')];
  const refused = (more: Json[], options = {}) =>
    rules(judge(planOf(...addition, ...more), { expect: 'add', ...options }));

  test('passes one server with what belongs to it', () => {
    expect([refused([]), refused([], { node: 'web/3', to: 'cx33' })]).toEqual([[], []]);
    expect(refused([created('hcloud_volume.web_2_data')])).toEqual(['volume-change']);
    expect(refused([], { to: 'cx43' })).toEqual(['wrong-type']);
    expect(refused([server('hcloud_server.web_0', ['no-op'])], { node: 'web/0' })).toContain('wrong-node');
    expect(rules(judge(recorded('hcloud/no-op'), { expect: 'add' }))).toEqual(['no-addition']);
    expect(rules(judge(planOf(server(NEW, ['create'], { server_type: 'CX33' })), { expect: 'add' }))).toEqual([
      'type-spelling',
    ]);
  });

  test.each([
    ['create', 'server-created'],
    ['delete', 'server-destroyed'],
    ['update', 'unexpected-resize'],
  ])('no waiver lets it %s another server', (action, rule) => {
    const other = server('hcloud_server.web_0', [action], {}, { server_type: 'cax21' });
    expect(refused([other], { node: NEW, allow: [other.address] })).toEqual([rule]);
  });

  test('the rest of an addition passes if its server is named', () => {
    const plan = planOf(server(NEW, ['no-op']), addition[1]);
    expect(belongingsOf(read(plan), NEW)).toEqual([addition[1].address]);
    expect([NEW, undefined].map((node) => judge(plan, { expect: 'add', node }).passed)).toEqual([true, false]);
  });
});

describe('--expect retire', () => {
  const OLD = 'hcloud_server.web_0';
  const verdict = (before: Json, more: Json[] = [], options = {}) =>
    judge(planOf(server(OLD, ['delete'], before), ...more), { expect: 'retire', ...options });

  test('warns of a server that runs, and refuses one that is protected', () => {
    expect(verdict({ status: 'off' }).findings).toEqual([]);
    expect(verdict({ name: 'w' }).findings).toMatchObject([
      { severity: 'warning', remedy: expect.stringContaining('k3s-rescale retire w ') },
    ]);
    expect(rules(verdict({ delete_protection: true }))).toEqual(['delete-protected']);
    expect(rules(judge(recorded('hcloud/no-op'), { expect: 'retire' }))).toEqual(['no-retirement']);
  });

  test("the server's own volume needs consent, and another's cannot have it", () => {
    const [own, other] = [deleted('hcloud_volume.web_0_data'), deleted('hcloud_volume.web_1_data')];
    const accept = ['lose-local-data'];
    expect(verdict({}, [own]).findings[0]).toMatchObject({ severity: 'refusal', risk: 'lose-local-data' });
    expect(verdict({}, [own], { accept }).passed).toBe(true);
    expect(verdict({}, [other], { accept, allow: [other.address] }).passed).toBe(false);
    expect(judge(planOf(own), { expect: 'retire', node: OLD, accept }).passed).toBe(true);
  });

  test('auto still refuses a deletion', () => {
    expect(rules(verdict({}, [], { expect: 'auto' }))).toEqual(['server-destroyed']);
  });
});

test('each half of a replacement passes its own mode only', () => {
  const node = 'hcloud_server.worker[0]';
  const plan = read(
    planOf(
      server(node, ['delete', 'create'], { id: '7' }, { server_type: 'cx33' }),
      entry('hcloud_volume_attachment.data[0]', ['delete', 'create'], { before: { server_id: 7 }, after: {} }),
      entry('hcloud_floating_ip_assignment.api', ['update'], {
        before: { server_id: 7 },
        after: {},
        after_unknown: { server_id: true },
      }),
    ),
  );
  expect(belongingsOf(plan, node)).toHaveLength(3);
  for (const half of ['add', 'retire'] as const) {
    expect(refusalsOf(halfOf(plan, half), { expect: half, node, to: 'cx33' })).toEqual([]);
    expect(refusalsOf(plan, { expect: half, node })).not.toEqual([]);
  }
});

test.skipIf(!hasOutsidePlans)("a real kube-hetzner plan's new and old agents each pass with their belongings", () => {
  const plan = readPlan(readFileSync(join(OUTSIDE_PLANS, 'kube-hetzner/map-keys-from-one.json')));
  for (const [action, half] of [
    ['create', 'add'],
    ['delete', 'retire'],
  ] as const) {
    const { address: node, module } = plan.changes.find(
      (change) => change.type === 'hcloud_server' && change.action === action,
    )!;
    const own = belongingsOf(plan, node);
    const key = /\[".*"\]$/.exec(module)![0];
    expect(own).toEqual(addresses(plan.changes.filter((change) => change.managed && change.address.includes(key))));
    const changes = plan.changes.filter(({ address }) => own.includes(address));
    expect(refusalsOf({ ...plan, changes }, { expect: half, node, targeted: true })).toEqual([]);
  }
});
