import type { KubeletList, KubeletLists } from '../model/kubelet/kube-hetzner.js';
import { asObject, asString, isList, type JsonObject } from './json.js';
import { poolSlot } from './kube-hetzner.js';
import { type ModuleCall, type Plan, withoutInstanceKeys } from './plan.js';

const INPUTS = /_kubelet_args$|^(agent|control_plane)_nodepools$/;

/** Before 2.17.2, and again from 3.0, a pool's list overrides the global one. */
const BEFORE_2_17_2 = /^=?\s*v?2\.(\d|1[0-6]|17\.[01])(\.\d+)?$/;

/** What kube-hetzner is told to give this server's kubelet. A config writer's own change shows only a hash. */
export function kubeletListsOf(plan: Plan, serverAddress: string): KubeletLists | undefined {
  const change = plan.changes.find(({ address }) => address === serverAddress);
  const slot = change && poolSlot(change);
  if (!slot) return undefined;
  const [, module, hosts] = /^(.*)\.module\.(\w+)$/.exec(withoutInstanceKeys(slot.list)) ?? [];
  const call = plan.kubeHetznerCalls.find(({ address }) => address === module);
  if (!call) return undefined;

  const { inputs, version = '' } = call;
  const role = hosts === 'agents' ? 'agent' : 'control_plane';
  const isVersion3 = inputs.has('global_kubelet_args');
  const list = (scope: string): KubeletList => {
    const name = `${isVersion3 ? '' : 'k3s_'}${scope}_kubelet_args`;
    return { name, args: inputs.has(name) ? stringsIn(inputs.get(name)) : [] };
  };
  const pools = inputs.get(`${role}_nodepools`);
  const pool = isList(pools) ? asObject(pools[Number(slot.position)]) : undefined;
  // A node of a map has defaults of its own, and never its pool's list.
  const own = pool?.nodes ? asObject(asObject(pool.nodes)[slot.key]) : pool;
  return {
    shared: [list('global'), list(role)],
    pool: { name: `kubelet_args of ${slot.pool}`, args: stringsIn(own?.kubelet_args) },
    poolIsKnown: pool !== undefined,
    poolWins: isVersion3 || BEFORE_2_17_2.test(version),
    isVersion3,
  };
}

export function kubeHetznerCallsIn(document: JsonObject): ModuleCall[] {
  const variables = asObject(document.variables);
  const root = asObject(asObject(document.configuration).root_module);
  return callsIn(root, '', (name) => asObject(variables[name]).value);
}

/** `variable` gives the values of the calling module's own variables. */
function callsIn(module: JsonObject, prefix: string, variable: (name: string) => unknown): ModuleCall[] {
  return Object.entries(asObject(module.module_calls)).flatMap(([label, entry]) => {
    const call = asObject(entry);
    const address = `${prefix}module.${label}`;
    const declared = asObject(asObject(call.module).variables);
    const input = (name: string): unknown => {
      const expression = asObject(call.expressions)[name];
      return expression === undefined ? asObject(declared[name]).default : valueOf(asObject(expression), variable);
    };
    const nested = callsIn(asObject(call.module), `${address}.`, input);
    if (!('control_plane_nodepools' in declared)) return nested;
    const names = Object.keys(declared).filter((name) => INPUTS.test(name));
    const inputs = new Map(names.map((name) => [name, input(name)]));
    return [{ address, version: asString(call.version_constraint), inputs }, ...nested];
  });
}

/** A plan holds a literal's value, but of anything else only what it refers to. */
function valueOf(expression: JsonObject, variable: (name: string) => unknown): unknown {
  if ('constant_value' in expression) return expression.constant_value;
  const references = isList(expression.references) ? expression.references : [];
  const name = references.length === 1 ? /^var\.([\w-]+)$/.exec(asString(references[0]) ?? '')?.[1] : undefined;
  return name === undefined ? undefined : variable(name);
}

function stringsIn(value: unknown): readonly string[] | undefined {
  return isList(value) && value.every((item) => typeof item === 'string') ? value : undefined;
}
