import { asObject, asString, type JsonObject } from './json.js';
import { isServer, type Action, type Change, type Plan } from './plan.js';

/** Where a node sits in kube-hetzner's lists of pools, read from `module.agents["0-2-worker-nbg1"]`. */
interface PoolSlot {
  /** The address of the kube-hetzner module and the list, such as `module.kube-hetzner.module.agents`. */
  readonly list: string;
  readonly position: string;
  readonly key: string;
  readonly pool: string;
}

/** A resource that uploads a file of k3s's to one node and restarts k3s there. */
export interface ConfigWriter {
  readonly address: string;
  readonly action: Action;
  readonly file: 'config.yaml' | 'kubelet-config.yaml';
  readonly role: 'control-plane' | 'worker';
  readonly serverAddress: string;
  /** Undefined until the server has been created. */
  readonly serverId: number | undefined;
}

const HOST_MODULE = /^((?:.*\.)?module\.(?:agents|control_planes))\["(\d+)-(\d+)-([^"]+)"\]$/;
const HOST_LISTS = new Map([
  ['agent_config', 'agents'],
  ['control_plane_config', 'control_planes'],
]);

export function poolSlot({ module }: Pick<Change, 'module'>): PoolSlot | undefined {
  const [, list, position = '', key = '', pool = ''] = HOST_MODULE.exec(module) ?? [];
  return list === undefined ? undefined : { list, position, key, pool };
}

/** Every config writer in the plan, untouched ones too, with the server that it writes to. */
export function configWriters(plan: Plan): ConfigWriter[] {
  const candidates = plan.changes.filter((change) => runsCommands(change) && !change.deposed);
  if (candidates.length === 0) return [];
  const servers = new Map(plan.changes.filter((change) => isServer(change) && !change.deposed).map(byAddress));
  return candidates.flatMap((change) => {
    const host = hostModuleOf(change);
    if (host === undefined) return [];
    const serverAddress = `${host}.hcloud_server.server`;
    const { agent_id, control_plane_id } = triggersOf(change.before);
    const id = asString(servers.get(serverAddress)?.before.id ?? agent_id ?? control_plane_id);
    return {
      address: change.address,
      action: change.action,
      file: change.name === 'kubelet_config' ? 'kubelet-config.yaml' : 'config.yaml',
      role: host.includes('module.control_planes[') ? 'control-plane' : 'worker',
      serverAddress,
      serverId: id === undefined ? undefined : Number(id),
    };
  });
}

/** These types exist to carry provisioners, which run whenever one is created. */
export function runsCommands({ managed, type }: Change): boolean {
  return managed && (type === 'null_resource' || type === 'terraform_data');
}

export function triggersOf(values: JsonObject): JsonObject {
  return asObject(values.triggers ?? values.triggers_replace);
}

function hostModuleOf(change: Change): string | undefined {
  if (change.name === 'kubelet_config') return poolSlot(change) && change.module;
  const list = HOST_LISTS.get(change.name);
  if (list === undefined || typeof change.index !== 'string') return undefined;
  return `${change.module === '' ? '' : `${change.module}.`}module.${list}[${JSON.stringify(change.index)}]`;
}

function byAddress(change: Change): [string, Change] {
  return [change.address, change];
}
