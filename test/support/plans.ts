/* eslint-disable @typescript-eslint/no-explicit-any -- tests bend plans into shapes that no type allows */
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspectPlan, readPlan, type InspectOptions, type Verdict } from '../../inspector/index.js';
import { ROOT } from './command.js';

export type Json = any;

export const OWN_PLANS = join(ROOT, 'test/fixtures/plans');
/** Plans under other people's licences, which are kept outside the repository. */
export const OUTSIDE_PLANS = join(ROOT, '../shared/data/plans');
export const hasOutsidePlans = existsSync(OUTSIDE_PLANS);

export const planPath = (name: string) => join(OWN_PLANS, `${name}.json`);

/** A recorded plan, such as `hcloud/resize-one`, after `edit` has changed it. */
export function recorded(name: string, edit: (plan: Json) => unknown = () => {}): Json {
  const plan = JSON.parse(readFileSync(planPath(name), 'utf8'));
  edit(plan);
  return plan;
}

export const judge = (plan: Json, options: Partial<InspectOptions> = {}) =>
  inspectPlan(readPlan(JSON.stringify(plan)), { expect: 'resize', ...options });

export const rules = ({ findings }: Verdict, severity = 'refusal') => [
  ...new Set(findings.filter((finding) => finding.severity === severity).map(({ rule }) => rule)),
];

export const entryAt = (plan: Json, address: string): Json =>
  plan.resource_changes.find((entry: Json) => entry.address === address);

/** An entry of `resource_changes`, with its module, mode, type, name and index taken from the address. */
export function entry(address: string, actions: string[], change: Json = {}, rest: Json = {}): Json {
  const parts = /^(?:(module\..*?)\.)?(data\.)?((?!module\.)\w+)\.([\w-]+)(?:\[([^\]]+)\])?$/.exec(address)!;
  const [, module_address, data, type, name, index] = parts;
  const identity = { address, module_address, mode: data ? 'data' : 'managed', type, name };
  return { ...identity, index: index && JSON.parse(index), change: { actions, ...change }, ...rest };
}

const SERVER = entryAt(recorded('hcloud/no-op'), 'hcloud_server.worker-0').change.before;

/** A server with the real provider's attributes, `before` laid over both sides and `after` over the second. */
export function server(address: string, actions: string[], before: Json = {}, after: Json = {}): Json {
  return entry(address, actions, {
    before: actions.join() === 'create' ? null : { ...SERVER, ...before },
    after: actions.join() === 'delete' ? null : { ...SERVER, ...before, ...after },
  });
}

export const planOf = (...resource_changes: Json[]): Json => ({
  format_version: '1.2',
  planned_values: {},
  resource_changes,
});
