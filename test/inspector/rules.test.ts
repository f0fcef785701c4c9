import { describe, expect, test } from 'vitest';
import type { InspectOptions } from '../../inspector/index.js';
import { entry, entryAt, judge, planOf, recorded, rules, server, type Json } from '../support/plans.js';

const RESIZED = 'hcloud_server.worker-0';
const OTHER = 'hcloud_server.worker-1';
const REPLACE = ['delete', 'create'];

type Edit = (plan: Json) => unknown;

const resize = (edit?: Edit) => recorded('hcloud/resize-one', edit);
const top = (fields: Json) => (plan: Json) => Object.assign(plan, fields);
const add = (added: Json) => (plan: Json) => plan.resource_changes.push(added);
const change = (address: string, fields: Json) => (plan: Json) => Object.assign(entryAt(plan, address).change, fields);
const update =
  (address: string, after: Json, before: Json = {}) =>
  (plan: Json) => {
    const { change } = entryAt(plan, address);
    change.actions = ['update'];
    Object.assign(change.before, before);
    Object.assign(change.after, before, after);
  };
const drifted = (address: string, inState: Json) => (plan: Json) => {
  const { before } = entryAt(plan, address).change;
  plan.resource_drift = [entry(address, ['update'], { before: { ...before, ...inState }, after: before })];
};
const both =
  (...edits: Edit[]) =>
  (plan: Json) =>
    edits.forEach((edit) => edit(plan));

describe('a resize', () => {
  test.each<[string, string, Edit]>([
    ['errored-plan', 'that cannot be applied', top({ applyable: false })],
    ['incomplete-plan', 'that says it is incomplete', top({ complete: false })],
    ['incomplete-plan', 'that leaves out one resource', (plan) => plan.resource_changes.pop()],
    [
      'incomplete-plan',
      'that leaves out a new server',
      (plan) => plan.configuration.root_module.resources.push(entry('hcloud_server.new', [])),
    ],
    ['deferred-change', 'with a deferred change', top({ deferred_changes: [{ resource_change: { address: 'a.b' } }] })],
    ['deferred-change', 'with a deferred action', top({ deferred_action_invocations: [{}] })],
    ['failed-check', 'with a failed check', top({ checks: [{ status: 'fail' }] })],
    ['unknown-key', 'with a new top-level key', top({ hooks: [{}] })],
    ['unknown-key', 'with a new key in a change', change(OTHER, { reboot: true })],
    ['unknown-action', 'with a new action', add(entry('a_b.c', ['replace']))],
    ['unknown-action', 'with no action', add(entry('a_b.c', []))],
    ['unknown-action', 'with a managed read', add(entry('a_b.c', ['read']))],
    ['unknown-action', 'with a new mode', add(entry('a_b.c', ['no-op'], {}, { mode: 'list' }))],
    ['import', 'with an import that is a no-op', change(OTHER, { importing: {} })],
    ['import', 'of an imported server', change(RESIZED, { importing: { id: '1' } })],
    ['forget', 'with a forget', change(OTHER, { actions: ['forget'] })],
    ['deposed-object', 'with a deposed object', add({ ...server(RESIZED, ['delete']), deposed: 'abc' })],
    ['server-destroyed', 'with a replacement that forgets', change(OTHER, { actions: ['create', 'forget'] })],
    ['server-attribute', 'with a new label', update(RESIZED, { labels: { cluster: 'demo', empty: '' } })],
    ['server-attribute', 'with an attribute of a later provider', update(RESIZED, { novelty: 1 })],
    ['server-attribute', 'with a no-op that differs', (plan) => (entryAt(plan, OTHER).change.after.backups = true)],
    ['server-disrupted', 'with a rescue system', update(RESIZED, { rescue: 'linux64' })],
    ['unknown-value', 'with an unknown keep_disk', change(RESIZED, { after_unknown: { keep_disk: true } })],
    ['unknown-value', 'to an unknown value', change(RESIZED, { after_unknown: { server_type: true } })],
    ['unexpected-change', 'beside an update of nothing', update(OTHER, {})],
    ['unexpected-change', 'with a firewall change', update('hcloud_firewall.nodes', { name: 'x' })],
    ['unexpected-change', 'with a new local file', add(entry('local_file.new', ['create']))],
    ['type-spelling', 'to a type id', update(RESIZED, { server_type: '93' })],
    ['type-spelling', 'to a type with a space', update(RESIZED, { server_type: 'cax21 ' })],
    ['architecture', 'from an old x86 type', update(RESIZED, { server_type: 'cax21' }, { server_type: 'cx21' })],
    [
      'disk-too-small',
      'back, where the provider records no disk',
      update(RESIZED, { server_type: 'cax11' }, { server_type: 'cax21', primary_disk_size: null }),
    ],
    ['undoes-resize', 'that undoes a downsize in the console', drifted(RESIZED, { server_type: 'cax21' })],
  ])('is refused by %s: one %s', (rule, _, edit) => {
    expect(rules(judge(resize(edit)))).toEqual([rule]);
  });

  test.each<[string, Edit, string[]]>([
    ['empty new keys', top({ hooks: [], flag: false, more: {} }), []],
    ['null for an empty value', update(RESIZED, { iso: '', public_net: null, placement_group_id: null }), []],
    ['defaults filled in after an import', update(RESIZED, { backups: false }, { backups: null }), []],
    [
      'null for an empty value in a block',
      (plan) => (entryAt(plan, RESIZED).change.after.network[0].alias_ips = null),
      [],
    ],
    ['a server as a data source', add(server('data.hcloud_server.x', ['read'], {}, { server_type: 'cax41' })), []],
    ['an ephemeral resource', add(entry('a_b.c', ['open'], {}, { mode: 'ephemeral' })), []],
    ['drift in labels', drifted(RESIZED, { labels: {} }), []],
    ['a state that lags on another server', drifted(OTHER, { server_type: 'cax21' }), ['resized-outside']],
    ['a move', (plan) => (entryAt(plan, RESIZED).previous_address = 'hcloud_server.old'), ['moved']],
    ['a type it does not know', update(RESIZED, { server_type: 'cax22' }), ['unknown-type']],
    ['a type no longer sold', update(RESIZED, { server_type: 'cx32' }, { server_type: 'cx23' }), ['withdrawn-type']],
    [
      'a kept disk that now grows',
      update(RESIZED, { keep_disk: false, server_type: 'cax21' }, { keep_disk: true }),
      [],
    ],
    ['a disk kept all along', update(RESIZED, {}, { keep_disk: true }), ['disk-kept']],
    ['the server off already', update(RESIZED, {}, { status: 'off' }), ['server-off']],
    [
      'a file that a fresh checkout lacks',
      both(
        add(entry('local_file.hosts', ['create'])),
        top({ resource_drift: [entry('local_file.hosts', ['delete'])] }),
      ),
      ['local-file'],
    ],
  ])('passes with %s', (_, edit, remarks) => {
    const { passed, findings } = judge(resize(edit));
    expect({ passed, remarks: findings.map(({ rule }) => rule) }).toEqual({ passed: true, remarks });
  });

  test('is refused when it is an update of nothing', () => {
    expect(rules(judge(resize(update(RESIZED, { server_type: 'cax11' }))))).toContain('no-resize');
  });

  test('warns when another server is off', () => {
    const plan = resize(both(update(OTHER, {}, { status: 'off' }), change(OTHER, { actions: ['no-op'] })));
    expect(judge(plan).findings).toMatchObject([
      { severity: 'warning', message: expect.stringContaining('second server') },
    ]);
  });

  test('has all its findings reported at once', () => {
    const plan = recorded(
      'hcloud/resize-and-network',
      both(update(RESIZED, { server_type: 'CX33' }), top({ complete: false })),
    );
    expect(rules(judge(plan))).toEqual(['incomplete-plan', 'type-spelling', 'architecture', 'server-disrupted']);
  });

  test('says that type and node count change together', () => {
    expect(rules(judge(recorded('hcloud/resize-and-new-server')), 'warning')).toEqual(['node-count']);
  });

  test('is checked against live types when they are given', () => {
    const serverTypes = [{ name: 'cax21', architecture: 'arm', cores: 4, memoryGb: 8, diskGb: 20 }];
    expect(rules(judge(resize(), { serverTypes }))).toEqual(['disk-too-small']);
  });

  test('may be targeted by its caller, which lifts nothing else', () => {
    expect(judge(recorded('hcloud/targeted-tofu'), { targeted: true }).findings).toEqual([]);
    expect(rules(judge(recorded('hcloud/errored'), { targeted: true }))).toContain('errored-plan');
    expect(rules(judge(recorded('hcloud/refresh-only'), { expect: 'no-op', targeted: true }))).toEqual([
      'refresh-only',
    ]);
  });
});

describe('--node and --to', () => {
  test('a node is named by name, address or id', () => {
    const { id } = entryAt(resize(), RESIZED).change.before;
    for (const node of ['worker-0', RESIZED, id]) expect(judge(resize(), { node, to: 'CAX21' }).findings).toEqual([]);
  });

  test.each([
    ['hcloud_server.worker-nbg1_2', 'worker-nbg1/2'],
    ['hcloud_server.worker[1]', 'worker/1'],
    ['module.k.module.agents["0-2-worker-nbg1"].hcloud_server.server', 'worker-nbg1/2'],
    ['module.node_pools["web"].hcloud_server.pool[3]', 'web/3'],
  ])('%s is %s', (address, node) => {
    expect(judge(planOf(server(address, ['update'], {}, { server_type: 'cax21' })), { node }).findings).toEqual([]);
  });

  test('another, an absent or an ambiguous node is refused, and so is another type', () => {
    expect(rules(judge(resize(), { node: 'worker-1' }))).toEqual(['wrong-node']);
    expect(rules(judge(recorded('hcloud/no-op'), { expect: 'no-op', node: 'worker-9' }))).toEqual(['wrong-node']);
    expect(rules(judge(resize(add(server('hcloud_server.twin', ['no-op']))), { node: 'worker-0' }))).toEqual([
      'wrong-node',
    ]);
    expect(rules(judge(resize(), { to: 'cax31' }))).toEqual(['wrong-type']);
    expect(rules(judge(recorded('hcloud/no-op'), { expect: 'no-op', node: 'cp-0', to: 'cax21' }))).toEqual([
      'wrong-type',
    ]);
  });
});

describe('a no-op', () => {
  test('has no resize, whatever is waived', () => {
    const options = { expect: 'no-op', allow: [RESIZED], allowAttributes: ['server_type'] } as const;
    expect(rules(judge(resize(), options))).toEqual(['unexpected-resize']);
  });

  test('of nothing is refused, and one without servers is warned of', () => {
    expect(rules(judge(planOf(), { expect: 'no-op' }))).toEqual(['no-servers']);
    expect(rules(judge(planOf(entry('a_b.c', ['no-op'])), { expect: 'no-op' }), 'warning')).toEqual(['no-servers']);
  });
});

describe('--expect auto', () => {
  const auto = (edit: Edit) => judge(recorded('hcloud/no-op', edit), { expect: 'auto' });
  const VOLUME = 'hcloud_volume.data';
  const [link] = entryAt(recorded('hcloud/no-op'), OTHER).change.before.network;

  test('holds a type change to the resize rules, also one that replaces the server', () => {
    expect(judge(resize(), { expect: 'auto' })).toMatchObject({ passed: true, mode: 'resize' });
    expect(rules(judge(recorded('hcloud/resize-and-volume-grown'), { expect: 'auto' }))).toEqual(['volume-change']);
    const replaced = judge(recorded('hcloud/resize-and-replace'), { expect: 'auto', allow: [RESIZED] });
    expect(rules(replaced)).toContain('server-destroyed');
  });

  test.each<[string, Edit]>([
    ['a new server', add(server('hcloud_server.new', ['create']))],
    ['labels, backups and a name', update(OTHER, { labels: {}, backups: true, name: 'x' })],
    [
      'a firewall that is yet to be created',
      both(update(OTHER, {}), change(OTHER, { after_unknown: { firewall_ids: true } })),
    ],
    ['a second network', update(OTHER, { network: [link, { network_id: 9 }] })],
    ['a grown volume', update(VOLUME, { size: 20 })],
    ['a new attachment', add(entry('hcloud_volume_attachment.new', ['create']))],
    ['a deleted firewall', change('hcloud_firewall.nodes', { actions: ['delete'] })],
    ['an imported DNS record', add(entry('dns_record.a', ['no-op'], { importing: { id: 'a' } }))],
    ['a provisioner', change('terraform_data.config', { actions: REPLACE })],
    [
      'a deleted address that is not in use',
      add(entry('hcloud_primary_ip.a', ['delete'], { before: { assignee_id: 0 } })),
    ],
  ])('passes %s', (_, edit) => {
    expect(auto(edit)).toMatchObject({ passed: true, mode: 'routine', pending: 1 });
  });

  test.each<[string, string, Edit]>([
    ['server-destroyed', 'a deleted server', change(OTHER, { actions: ['delete'], after: null })],
    ['server-destroyed', 'a replaced server', change(OTHER, { actions: ['create', 'delete'] })],
    ['server-disrupted', 'public_net', update(OTHER, { public_net: [{ ipv4_enabled: false }] })],
    ['server-disrupted', 'an ISO', update(OTHER, { iso: 'x' })],
    ['server-disrupted', 'another private address', update(OTHER, { network: [{ ...link, ip: '10.0.1.99' }] })],
    ['server-disrupted', 'a detached network', add(entry('hcloud_server_network.a', REPLACE))],
    [
      'server-disrupted',
      'a deleted address',
      add(entry('hcloud_primary_ip.a', ['delete'], { before: { assignee_id: 7 } })),
    ],
    ['volume-change', 'a deleted volume', change(VOLUME, { actions: ['delete'] })],
    ['volume-change', 'a volume that moves', update(VOLUME, { server_id: 2 }, { server_id: 1 })],
    ['volume-change', 'a replaced attachment', change('hcloud_volume_attachment.data', { actions: REPLACE })],
    ['volume-change', 'a deleted claim', add(entry('kubernetes_persistent_volume_claim_v1.db', ['delete']))],
    ['forget', 'a forgotten server', change(OTHER, { actions: ['forget'] })],
    ['provider-action', 'an action', top({ action_invocations: [{ address: 'action.hcloud_server_reset.a' }] })],
    ['incomplete-plan', 'a targeted plan', top({ complete: false })],
  ])('refuses by %s: %s', (rule, _, edit) => {
    expect(rules(auto(edit))).toEqual([rule]);
  });
});

test('a network block that every plan shows as changed is to be ignored, and neither applied nor waived', () => {
  const [{ network_id }] = entryAt(resize(), RESIZED).change.before.network;
  const unknown = change(RESIZED, { after_unknown: { network: [{ ip: true, alias_ips: true }] } });
  const [finding] = judge(resize(both(update(RESIZED, { network: [{ network_id }] }), unknown))).findings;
  expect(finding).toMatchObject({ rule: 'server-disrupted', fix: expect.stringContaining('ignore_changes') });
  expect(finding?.remedy).not.toMatch(/separately|--allow/);
});

describe('waivers', () => {
  test.each<[string, Partial<InspectOptions>, string]>([
    ['resize-and-network', { allowAttributes: ['network'] }, '--allow-attribute network'],
    ['resize-and-provisioner', { allow: ['terraform_data.config'] }, '--allow terraform_data.config'],
    ['resize-and-volume-grown', { allow: ['hcloud_volume.data'] }, '--allow hcloud_volume.data'],
    ['drift-reverted', { accept: ['undo-resize'] }, '--accept undo-resize'],
  ])('%s passes with a waiver, which is reported', (name, options, waivedBy) => {
    const { passed, findings } = judge(recorded(`hcloud/${name}`), options);
    expect(passed).toBe(true);
    expect(findings).toContainEqual(expect.objectContaining({ severity: 'warning', waivedBy }));
  });

  test.each<[string, Json]>([
    ['a deleted server', resize(change(OTHER, { actions: ['delete'], after: null }))],
    ['a deposed server', resize(add({ ...server(RESIZED, ['delete']), deposed: 'abc' }))],
    ['a replaced volume', resize(change('hcloud_volume.data', { actions: REPLACE }))],
    ['a second resize', recorded('hcloud/resize-two')],
    ['an impossible type', recorded('hcloud/resize-arm-to-x86')],
    ['an undone resize', recorded('hcloud/drift-reverted')],
  ])('no address or attribute waives %s in a resize', (_, plan) => {
    const allow = plan.resource_changes.map(({ address }: Json) => address);
    expect(judge(plan, { allow, allowAttributes: ['server_type'] }).passed).toBe(false);
  });

  test('an attribute waived for the resize does not cut the power of a second server', () => {
    const plan = resize(update(OTHER, { public_net: [{ ipv4_enabled: false }] }));
    expect(rules(judge(plan, { allowAttributes: ['public_net'] }))).toEqual(['server-disrupted']);
  });

  test('outside a resize, a server may be deleted by name', () => {
    const plan = recorded('hcloud/no-op', change(OTHER, { actions: ['delete'], after: null }));
    expect(judge(plan, { expect: 'auto', allow: [OTHER] }).passed).toBe(true);
  });

  test('one that covers nothing is named', () => {
    expect(judge(resize(), { allow: ['a.b'] }).findings).toMatchObject([{ rule: 'unused-waiver' }]);
  });
});

describe('accidents come with their fix', () => {
  const fixOf = (plan: Json, rule: string) =>
    judge(plan, { expect: 'no-op' }).findings.find((finding) => finding.rule === rule)?.fix;

  test('count to a map', () => {
    expect(fixOf(recorded('hcloud/count-to-map-unmoved'), 'count-to-map')).toContain(
      'moved {\n  from = hcloud_server.fleet[1]\n  to   = hcloud_server.fleet["1"]\n}',
    );
  });

  test('count to a map with other keys pairs servers by name', () => {
    const [a, b] = [{ name: 'a' }, { name: 'b' }];
    const plan = planOf(
      server('hcloud_server.w[0]', ['delete'], b),
      server('hcloud_server.w[1]', ['delete'], a),
      server('hcloud_server.w["a"]', ['create'], a),
      server('hcloud_server.w["b"]', ['create'], b),
    );
    expect(fixOf(plan, 'count-to-map')).toContain('from = hcloud_server.w[0]\n  to   = hcloud_server.w["b"]');
  });

  test('changed logical ids', () => {
    const fix = fixOf(recorded('cdktf/construct-wrapped'), 'address-changed');
    expect(fix).toContain(
      'from = hcloud_server.worker-nbg1_39C60C7E\n  to   = hcloud_server.workers_worker-nbg1_FBAA54DB',
    );
    expect(fix).toContain('overrideLogicalId("worker-nbg1_39C60C7E")');
  });

  test('a replacement names the attribute to ignore', () => {
    expect(fixOf(recorded('hcloud/resize-and-replace'), 'server-destroyed')).toContain('ignore_changes = [user_data]');
  });
});

describe('a new server of a type that has been withdrawn', () => {
  const creating = (after: Json, options: Partial<InspectOptions> = {}) =>
    judge(planOf(server('hcloud_server.new', ['create'], {}, { datacenter: null, ...after })), {
      expect: 'auto',
      ...options,
    });

  test.each([
    ['cx22', { location: null }, 'refusal'],
    ['ccx22', { location: 'ash' }, 'refusal'],
    ['cpx21', { location: 'nbg1' }, 'refusal'],
    ['cpx21', { location: null, datacenter: 'sin-dc1' }, 'refusal'],
    ['cpx21', { location: null }, 'warning'],
    ['cpx21', { location: 'ash' }, undefined],
    ['cx23', { location: 'nbg1' }, undefined],
  ])('%s in %j gets a %s', (server_type, place, severity) => {
    const { findings } = creating({ server_type, ...place });
    expect(findings.find(({ rule }) => rule === 'withdrawn-type')?.severity).toBe(severity);
  });

  test('can be waived, in case the catalog is out of date', () => {
    expect(creating({ server_type: 'cx22' }, { allow: ['hcloud_server.new'] }).passed).toBe(true);
  });
});
