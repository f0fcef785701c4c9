import { asObject, asString, isList, type JsonObject, objectsIn } from './json.js';
import { type Plan, withoutInstanceKeys } from './plan.js';

type Variables = (name: string) => unknown;

/**
 * The type that a server's block asks for, whatever the plan does about it. A plan holds a literal's value, but of any
 * other expression only what it refers to, so this is undefined unless literals and variables lead all the way.
 */
export function writtenTypes({ rootModule, variables }: Plan): (address: string) => string | undefined {
  const byBlock = new Map<string, string>();
  const visit = (module: JsonObject, prefix: string, given: Variables): void => {
    const variable: Variables = (name) =>
      asObject(asObject(module.variables)[name]).sensitive ? undefined : given(name);
    for (const { address, mode, type, expressions } of objectsIn(module.resources)) {
      if (mode !== 'managed' || type !== 'hcloud_server') continue;
      const value = asString(valueOf(asObject(expressions).server_type, variable))?.toLowerCase();
      // An expression can refer to one variable and make something else of it, such as a size's type.
      if (value !== undefined && /^c[a-z]{1,2}\d{2}$/.test(value)) byBlock.set(prefix + String(address), value);
    }
    for (const [label, entry] of Object.entries(asObject(module.module_calls))) {
      const [called, inputs] = [asObject(asObject(entry).module), asObject(asObject(entry).expressions)];
      visit(called, `${prefix}module.${label}.`, (name) =>
        name in inputs ? valueOf(inputs[name], variable) : asObject(asObject(called.variables)[name]).default,
      );
    }
  };
  visit(rootModule, '', (name) => asObject(variables[name]).value);
  return (address) => (byBlock.size === 0 ? undefined : byBlock.get(withoutInstanceKeys(address)));
}

/** `var.a.b` is listed as that and as `var.a`. Any further reference means that the value is computed. */
function valueOf(expression: unknown, variable: Variables): unknown {
  const { constant_value: constant, references } = asObject(expression);
  if (!isList(references)) return constant;
  const [root, name, ...path] = asString(references[0])?.split('.') ?? [];
  if (root !== 'var' || name === undefined || references.length !== path.length + 1) return undefined;
  return path.reduce((value, key) => asObject(value)[key], variable(name));
}
