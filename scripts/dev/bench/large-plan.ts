import { asObject, isList, objectsIn, type JsonObject } from '../../../inspector/json.js';

const TEMPLATE = 'worker-2';

/** A recorded plan with one of its untouched servers repeated, in every section that lists it, to `servers` in all. */
export function largePlan(recorded: string, servers: number): string {
  const plan = asObject(JSON.parse(recorded));
  const present = objectsIn(plan.resource_changes).filter(({ type }) => type === 'hcloud_server').length;
  const rootOf = (section: unknown): unknown => asObject(asObject(section).root_module).resources;
  const lists = [
    plan.resource_changes,
    rootOf(plan.planned_values),
    rootOf(asObject(plan.prior_state).values),
    rootOf(plan.configuration),
  ];
  for (const list of lists.filter(isList)) {
    const template = JSON.stringify(objectsIn(list).find(({ name }) => name === TEMPLATE));
    for (let number = present; number < servers; number++) (list as JsonObject[]).push(copyOf(template, number));
  }
  return JSON.stringify(plan);
}

/** Names, ids and addresses differ, as in a real plan: a parser can share equal strings. */
function copyOf(template: string, number: number): JsonObject {
  const text = template
    .replaceAll(TEMPLATE, `worker-${number}`)
    .replace(/"id":"\d+"/g, `"id":"${100_000 + number}"`)
    .replace(/"(10|127)\.0\.1\.\d+"/g, `"$1.1.${number >> 8}.${number & 255}"`);
  return asObject(JSON.parse(text));
}
