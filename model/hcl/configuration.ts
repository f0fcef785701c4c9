import { z } from 'zod';

/** A plan gives an expression's value if it is a literal, and otherwise only what it refers to. */
const expressionSchema = z
  .object({ constant_value: z.unknown().optional(), references: z.array(z.string()).default([]) })
  .catch({ references: [] });

const blockSchema = z.object({
  expressions: z.record(z.string(), expressionSchema).default({}),
  for_each_expression: expressionSchema.optional(),
});

export type Expression = z.output<typeof expressionSchema>;
export type Block = z.output<typeof blockSchema>;

export interface Module {
  readonly resources: readonly (Block & { readonly address: string })[];
  readonly module_calls: Readonly<Record<string, Block & { readonly source: string; readonly module: Module }>>;
  readonly variables: Readonly<Record<string, { readonly sensitive?: boolean }>>;
}

const moduleSchema: z.ZodType<Module> = z.lazy(() =>
  z.object({
    resources: z.array(blockSchema.extend({ address: z.string() })).default([]),
    module_calls: z
      .record(z.string(), blockSchema.extend({ source: z.string().default(''), module: moduleSchema }))
      .default({}),
    variables: z.record(z.string(), z.object({ sensitive: z.boolean().optional() })).default({}),
  }),
);

/** What a plan tells of the operator's files. */
export interface Configuration {
  readonly root: Module;
  /** Undefined for a variable that is sensitive, so that it cannot be printed. */
  readonly valueOf: (variable: string) => unknown;
  /** How many expressions of the root module refer to it. */
  readonly usesOf: (variable: string) => number;
}

export function readConfiguration(rootModule: object, variables: Readonly<Record<string, unknown>>): Configuration {
  const root = moduleSchema.safeParse(rootModule).data ?? moduleSchema.parse({});
  const valueSchema = z.object({ value: z.unknown() });
  return {
    root,
    valueOf: (name) =>
      root.variables[name]?.sensitive ? undefined : valueSchema.safeParse(variables[name]).data?.value,
    usesOf: (name) => countUses(rootModule, `var.${name}`),
  };
}

/** The variable's name, if the expression refers to that and to nothing but the instance's key. */
export function soleVariable(expression: Expression | undefined): string | undefined {
  const others = new Set(expression?.references.filter((name) => name !== 'count.index' && name !== 'each.key'));
  return others.size === 1 ? /^var\.([\w-]+)$/.exec([...others].join())?.[1] : undefined;
}

/** A module call or a resource, as one part of an address. */
export interface Step {
  /** Such as `module.pool` or `hcloud_server.worker`. */
  readonly name: string;
  readonly key: string | number | undefined;
}

export function stepsOf(address: string): Step[] {
  return [...address.matchAll(/([^.[]+\.[^.[]+)(?:\[(\d+|"(?:[^"\\]|\\.)*")\])?\.?/gy)].map(([, name = '', key]) => ({
    name,
    key: key === undefined ? undefined : (JSON.parse(key) as string | number),
  }));
}

export function callIn(module: Module | undefined, { name }: Step): Module['module_calls'][string] | undefined {
  return name.startsWith('module.') ? module?.module_calls[name.slice('module.'.length)] : undefined;
}

/** `module "pool"` or `resource "hcloud_server" "worker"`. */
export function headerOf({ name }: Step): string {
  const [kind = '', label = ''] = name.split('.');
  return kind === 'module' ? `module "${label}"` : `resource "${kind}" "${label}"`;
}

function countUses(value: unknown, reference: string): number {
  if (typeof value !== 'object' || value === null) return 0;
  if (Array.isArray(value) && value.includes(reference)) return 1;
  // A called module has variables of its own.
  return Object.entries(value).reduce(
    (sum, [key, item]) => sum + (key === 'module' ? 0 : countUses(item, reference)),
    0,
  );
}
