import { UsageError } from '../model/util/errors.js';
import { asObject, asString, isEmpty, isList, isObject, objectsIn, type JsonObject } from './json.js';
import { kubeHetznerCallsIn } from './kubelet-lists.js';
import type { Action, Change, Declaration, Plan } from './plan.js';

const keySet = (keys: string): ReadonlySet<string> => new Set(keys.trim().split(/\s+/));

const PLAN_KEYS = keySet(`
  format_version terraform_version variables planned_values resource_changes resource_drift relevant_attributes
  output_changes prior_state configuration checks condition_results timestamp errored applyable complete
  deferred_changes action_invocations deferred_action_invocations provider_schemas`);
const ENTRY_KEYS = keySet(`
  address previous_address module_address mode type name index index_unknown provider_name deposed change
  action_reason`);
const CHANGE_KEYS = keySet(`
  actions before after after_unknown before_sensitive after_sensitive replace_paths importing generated_config
  before_identity after_identity`);

/** Whole arrays are matched: new combinations have arrived without a new format version. */
const MANAGED_ACTIONS = new Map<string, Action>([
  ['no-op', 'no-op'],
  ['create', 'create'],
  ['update', 'update'],
  ['delete', 'delete'],
  ['forget', 'forget'],
  ['delete create', 'replace'],
  ['create delete', 'replace'],
  ['create forget', 'replace'],
  ['forget create', 'replace'],
]);

/** Old Terraform lists a data source that left the configuration as deleted; OpenTofu 1.11 lists ephemerals. */
const READS = new Set(['data read', 'data no-op', 'data delete', 'ephemeral open', 'ephemeral no-op']);

/** Checks the shape of everything that a verdict rests on, and keeps only that. */
export function parsePlan(document: JsonObject): Plan {
  if (!/^[01]\.\d+$/.test(asString(document.format_version) ?? '')) {
    throw new UsageError(
      "This plan's format_version is not 0.x or 1.x, the formats that this version can judge. Update k3s-rescale.",
    );
  }
  const rootModule = asObject(asObject(document.configuration).root_module);
  const state = asObject(asObject(asObject(document.prior_state).values).root_module);
  return {
    errored: flag(document, 'errored') ?? false,
    complete: flag(document, 'complete'),
    applyable: flag(document, 'applyable'),
    changes: changesIn(document, 'resource_changes'),
    drift: changesIn(document, 'resource_drift'),
    stateAddresses: managedAddresses(state),
    dataTypes: dataTypesIn(state),
    declarations: declarationsIn(rootModule, '', true),
    rootModule,
    variables: asObject(document.variables),
    kubeHetznerCalls: kubeHetznerCallsIn(document),
    deferred: [
      ...entries(document, 'deferred_changes').map((entry) => addressOf(entry.resource_change)),
      ...entries(document, 'deferred_action_invocations').map((entry) => addressOf(entry.action_invocation)),
    ],
    invocations: entries(document, 'action_invocations').map(addressOf),
    failedChecks: entries(document, 'checks')
      .filter(({ status }) => status === 'fail' || status === 'error')
      .map(({ address }) => asString(asObject(address).to_display) ?? 'check'),
    unknownKeys: unknownKeysIn(document),
  };
}

function changesIn(document: JsonObject, key: string): Change[] {
  return entries(document, key).map((entry, position) => {
    const { address, mode, type, index, change } = entry;
    if (typeof address !== 'string' || typeof type !== 'string' || typeof mode !== 'string' || !isObject(change)) {
      throw damaged(`${key}[${position}] lacks its address, mode, type or change`);
    }
    const { actions } = change;
    if (!isList(actions) || !actions.every((action) => typeof action === 'string')) {
      throw damaged(`${key}[${position}] has no list of actions`);
    }
    return {
      address,
      module: asString(entry.module_address) ?? '',
      managed: mode !== 'data' && mode !== 'ephemeral',
      type,
      name: asString(entry.name) ?? '',
      index: typeof index === 'number' ? index : asString(index),
      action: actionOf(mode, actions.join(' ')),
      reason: asString(entry.action_reason),
      replacedBy: isList(change.replace_paths) ? change.replace_paths.map(attributeAt) : undefined,
      previousAddress: asString(entry.previous_address),
      deposed: !isEmpty(entry.deposed),
      importing: change.importing !== undefined && change.importing !== null,
      before: asObject(change.before),
      after: asObject(change.after),
      unknown: change.after_unknown,
      sensitive: [change.before_sensitive, change.after_sensitive],
    };
  });
}

function actionOf(mode: string, actions: string): Action {
  if (mode === 'managed') return MANAGED_ACTIONS.get(actions) ?? 'unknown';
  return READS.has(`${mode} ${actions}`) ? 'read' : 'unknown';
}

function attributeAt(path: unknown): string {
  return (isList(path) && asString(path[0])) || '';
}

function dataTypesIn(module: JsonObject): string[] {
  const own = objectsIn(module.resources).flatMap(({ mode, type }) => (mode === 'data' ? (asString(type) ?? []) : []));
  return own.concat(objectsIn(module.child_modules).flatMap(dataTypesIn));
}

function managedAddresses(module: JsonObject): string[] {
  const prefix = asString(module.address) ?? '';
  const own = objectsIn(module.resources)
    .filter(({ mode }) => mode === 'managed')
    .map((resource) => fullAddress(resource, prefix));
  return own.concat(objectsIn(module.child_modules).flatMap(managedAddresses));
}

/** Terraform 0.12 leaves the module and the instance key out of a state address. */
function fullAddress(resource: JsonObject, module: string): string {
  const address = addressOf(resource);
  const keyed = resource.index === undefined || address.endsWith(']');
  const local = keyed ? address : `${address}[${JSON.stringify(resource.index)}]`;
  return module === '' || local.startsWith('module.') ? local : `${module}.${local}`;
}

function declarationsIn(module: JsonObject, prefix: string, single: boolean): Declaration[] {
  const isSingle = (block: JsonObject): boolean => single && !block.count_expression && !block.for_each_expression;
  const own = objectsIn(module.resources)
    .filter(({ mode }) => mode === 'managed')
    .map((block) => ({
      address: prefix + addressOf(block),
      type: asString(block.type) ?? '',
      single: isSingle(block),
      provisioned: !isEmpty(block.provisioners),
    }));
  const nested = Object.entries(asObject(module.module_calls)).flatMap(([name, call]) =>
    declarationsIn(asObject(asObject(call).module), `${prefix}module.${name}.`, isSingle(asObject(call))),
  );
  return own.concat(nested);
}

function unknownKeysIn(document: JsonObject): string[] {
  const found = new Set<string>();
  const look = (object: JsonObject, known: ReadonlySet<string>, prefix: string): void => {
    for (const key in object) if (!known.has(key) && !isEmpty(object[key])) found.add(prefix + key);
  };
  look(document, PLAN_KEYS, '');
  for (const entry of objectsIn(document.resource_changes)) {
    look(entry, ENTRY_KEYS, 'resource_changes.');
    look(asObject(entry.change), CHANGE_KEYS, 'resource_changes.change.');
  }
  return [...found];
}

function entries(document: JsonObject, key: string): readonly JsonObject[] {
  const list = document[key] ?? [];
  if (isList(list) && list.every(isObject)) return list;
  throw damaged(`${key} is not a list of objects`);
}

function flag(document: JsonObject, key: string): boolean | undefined {
  const value = document[key];
  if (value === undefined || typeof value === 'boolean') return value;
  throw damaged(`${key} is neither true nor false`);
}

function addressOf(entry: unknown): string {
  return asString(asObject(entry).address) ?? '(no address)';
}

function damaged(problem: string): UsageError {
  return new UsageError(`This plan is damaged: ${problem}. Write it again: terraform show -json tfplan > plan.json`);
}
