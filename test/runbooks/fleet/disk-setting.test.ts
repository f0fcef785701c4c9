import { expect, test } from 'vitest';
import { readPlan } from '../../../inspector/index.js';
import { diskSetting } from '../../../runbooks/fleet/disk-setting.js';
import { managed } from '../../support/fleet.js';
import { planOf, server } from '../../support/plans.js';

const AGENT = 'module.k.module.agents["0-0-p"].hcloud_server.server';
const CONTROL_PLANE = 'module.k.module.control_planes["0-0-p"].hcloud_server.server';

test.each([
  ['hcloud_server.a[0]', '', 'keep_disk'],
  [AGENT, 'k3s_global_kubelet_args', 'keep_disk_agents'],
  [CONTROL_PLANE, 'k3s_global_kubelet_args', 'keep_disk_cp'],
  [AGENT, 'global_kubelet_args', 'keep_disk_agent_nodes'],
  [CONTROL_PLANE, 'global_kubelet_args', 'keep_disk_control_plane_nodes'],
])('%s, in a module with "%s", keeps its disk by %s', (address, input, setting) => {
  const module_calls = { k: { module: { variables: { control_plane_nodepools: {}, [input]: {} } } } };
  const document = { ...planOf(server(address, ['no-op'])), configuration: { root_module: { module_calls } } };
  const node = managed('a', { address, declared: undefined, role: address === AGENT ? 'worker' : 'control-plane' });
  expect(diskSetting({ plan: readPlan(JSON.stringify(document)) }, node)).toBe(setting);
});
