import { z } from 'zod';
import { Failure } from '../../model/util/errors.js';

/** A server as the state remembers it, which may be out of date. */
export interface StateServer {
  readonly address: string;
  readonly id: number;
  readonly name: string;
  readonly serverType: string;
  readonly keepDisk?: true;
}

/** A `resource` block in one instance of its module. */
export interface StateResource {
  readonly address: string;
  /** Empty in the root module. */
  readonly module: string;
  readonly type: string;
  readonly name: string;
}

const stateSchema = z.object({
  resources: z
    .array(
      z.object({
        module: z.string().optional(),
        mode: z.string(),
        type: z.string(),
        name: z.string(),
        instances: z.array(z.unknown()),
      }),
    )
    .default([]),
});

const instanceSchema = z.object({
  index_key: z.union([z.string(), z.number()]).optional(),
  deposed: z.string().optional(),
  attributes: z.object({
    id: z.coerce.number(),
    name: z.string(),
    server_type: z.string(),
    keep_disk: z.boolean().nullish(),
  }),
});

/** The servers in the output of `state pull`, which is empty when there is no state yet. */
export function serversInState(text: string): StateServer[] {
  return fromState(text, ({ address, type }, instances) =>
    (type === 'hcloud_server' ? instances : [])
      .map((instance) => instanceSchema.parse(instance))
      .filter(({ deposed }) => deposed === undefined)
      .map(({ index_key: key, attributes }) => ({
        address: key === undefined ? address : `${address}[${JSON.stringify(key)}]`,
        id: attributes.id,
        name: attributes.name,
        serverType: attributes.server_type,
        ...(attributes.keep_disk && { keepDisk: true }),
      })),
  );
}

export function resourcesInState(text: string): StateResource[] {
  return fromState(text, (resource) => [resource]);
}

function fromState<T>(text: string, pick: (resource: StateResource, instances: readonly unknown[]) => T[]): T[] {
  if (text.trim() === '') return [];
  try {
    return stateSchema
      .parse(JSON.parse(text))
      .resources.filter(({ mode }) => mode === 'managed')
      .flatMap(({ module = '', type, name, instances }) =>
        pick({ address: `${module === '' ? '' : `${module}.`}${type}.${name}`, module, type, name }, instances),
      );
  } catch {
    // The parser's own message would quote the state, which holds secrets.
    throw new Failure(
      'The output of "state pull" is not a Terraform state. If a wrapper adds to it, name the real program with --terraform.',
    );
  }
}
