import { expect, test } from 'vitest';
import { kubeletListsOf, readPlan } from '../../inspector/index.js';
import { listConcerns, moduleArguments, wantedByLists } from '../../model/kubelet/kube-hetzner.js';
import { valuesIn } from '../../model/kubelet/layers.js';
import { valueAt } from '../../model/kubelet/values.js';
import { verdicts } from '../support/kube-objects.js';
import { planOf, server } from '../support/plans.js';

const SERVER = 'module.kh.module.control_planes["0-0-cp"].hcloud_server.server';
const reserving = (memory: string) => [`kube-reserved=cpu=100m,memory=${memory},ephemeral-storage=2Gi`];
const literal = (value: unknown) => ({ constant_value: value });

function lists(prefix: string, global: object, pool: object | undefined = {}, version?: string) {
  const name = `${prefix}global_kubelet_args`;
  const call = {
    version_constraint: version,
    expressions: { [name]: global, control_plane_nodepools: 'unknown' in pool ? {} : literal([pool]) },
    module: {
      variables: { [name]: {}, [`${prefix}control_plane_kubelet_args`]: { default: [] }, control_plane_nodepools: {} },
    },
  };
  const plan = {
    ...planOf(server(SERVER, ['no-op'])),
    variables: { args: { value: reserving('700Mi') } },
    configuration: { root_module: { module_calls: { kh: call } } },
  };
  return kubeletListsOf(readPlan(JSON.stringify(plan)), SERVER)!;
}

const OURS = literal(reserving('300Mi'));
const OWN = { kubelet_args: reserving('2Gi') };

test.each([
  ['2.x: the global list beats the default', lists('k3s_', OURS), '300Mi', '300Mi'],
  ["2.x: and the pool's own", lists('k3s_', OURS, OWN), '300Mi', '300Mi'],
  ['2.17.1: the default beats it', lists('k3s_', OURS, {}, '2.17.1'), '300Mi', '1500Mi'],
  ['3.x: the default, by memory, beats it', lists('', OURS), '300Mi', '1024Mi'],
  ['3.x: unless the pool has none', lists('', OURS, { kubelet_args: [] }), '300Mi', '300Mi'],
  ["3.x: a pool's own list is meant", lists('', OURS, OWN), '2Gi', '2Gi'],
  ["3.x: a map's node does not inherit it", lists('', OURS, { ...OWN, nodes: { 0: {} } }), '300Mi', '1024Mi'],
  ['3.x: no default is assumed of pools that the plan hides', lists('', OURS, { unknown: true }), '300Mi', '300Mi'],
  ['a variable is followed', lists('k3s_', { references: ['var.args'] }), '700Mi', '700Mi'],
])('%s', (_, found, wanted, after) => {
  const values = [wantedByLists(found), valuesIn(moduleArguments(found, 'control-plane', 8))];
  expect(values.map((each) => valueAt(each, 'kubeReserved', 'memory'))).toEqual([wanted, after]);
  expect(listConcerns(found, [])).toEqual([]);
});

test('a list that is wrong, or that the plan does not hold, is refused', () => {
  const concerns = (global: object) => verdicts(listConcerns(lists('k3s_', global), []));
  expect(concerns(literal(reserving('300MB')))).toEqual(['refusal kubelet-would-not-start']);
  expect(concerns({ references: ['local.args'] })).toEqual(['refusal list-unreadable']);
});
