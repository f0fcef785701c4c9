import type { ServiceDefinition } from '@grpc/grpc-js';
import { fromJSON } from '@grpc/proto-loader';

export interface Packed {
  readonly msgpack: Uint8Array;
}

/** The union of the fields of all requests. Each call reads only its own. */
export interface Request {
  readonly type: string;
  readonly id: string;
  readonly config: Packed;
  readonly state: Packed;
  readonly prior: Packed;
  readonly proposed: Packed;
  readonly planned: Packed;
  readonly stored: { readonly json: Buffer };
}

/** Name to field number and type. A type that ends in `*` is repeated; one that ends in `{}` is a map by string. */
type Fields = Record<string, [number, string]>;

// As much of Terraform's plugin protocol 6 as we use. Only method names and field numbers reach the wire.
const MESSAGES: Record<string, Fields> = {
  Packed: { msgpack: [1, 'bytes'] },
  Stored: { json: [1, 'bytes'] },
  Imported: { type: [1, 'string'], state: [2, 'Packed'] },
  Diagnostic: { severity: [1, 'int32'], summary: [2, 'string'] },
  Path: { steps: [1, 'Step*'] },
  Step: { attribute: [1, 'string'] },
  Schema: { version: [1, 'int64'], block: [2, 'Block'] },
  Block: { attributes: [2, 'Attribute*'], blocks: [3, 'NestedBlock*'] },
  NestedBlock: { name: [1, 'string'], block: [2, 'Block'], nesting: [3, 'int32'] },
  NestedType: { attributes: [1, 'Attribute*'], nesting: [3, 'int32'] },
  Attribute: {
    name: [1, 'string'],
    type: [2, 'bytes'],
    required: [4, 'bool'],
    optional: [5, 'bool'],
    computed: [6, 'bool'],
    sensitive: [7, 'bool'],
    nested: [10, 'NestedType'],
  },
};

const CHANGE: Fields = { type: [1, 'string'], prior: [2, 'Packed'], config: [4, 'Packed'] };
const STATE: Fields = { state: [1, 'Packed'], diagnostics: [2, 'Diagnostic*'] };

const CALLS = {
  GetProviderSchema: [{}, { provider: [1, 'Schema'], resources: [2, 'Schema{}'], dataSources: [3, 'Schema{}'] }],
  ValidateProviderConfig: [{}, {}],
  ValidateResourceConfig: [{}, {}],
  ValidateDataResourceConfig: [{}, {}],
  ConfigureProvider: [{ config: [2, 'Packed'] }, { diagnostics: [1, 'Diagnostic*'] }],
  UpgradeResourceState: [{ type: [1, 'string'], stored: [3, 'Stored'] }, STATE],
  ReadResource: [{ type: [1, 'string'], state: [2, 'Packed'] }, STATE],
  ReadDataSource: [{ type: [1, 'string'], config: [2, 'Packed'] }, STATE],
  PlanResourceChange: [
    { ...CHANGE, proposed: [3, 'Packed'] },
    { state: [1, 'Packed'], replace: [2, 'Path*'], diagnostics: [4, 'Diagnostic*'], legacy: [5, 'bool'] },
  ],
  ApplyResourceChange: [
    { ...CHANGE, planned: [3, 'Packed'] },
    { state: [1, 'Packed'], diagnostics: [3, 'Diagnostic*'], legacy: [4, 'bool'] },
  ],
  ImportResourceState: [
    { type: [1, 'string'], id: [2, 'string'] },
    { imported: [1, 'Imported*'], diagnostics: [2, 'Diagnostic*'] },
  ],
  StopProvider: [{}, {}],
} satisfies Record<string, [request: Fields, response: Fields]>;

export type CallName = keyof typeof CALLS;

export function providerService(): ServiceDefinition {
  const nested: Record<string, object> = {};
  const methods: Record<string, { requestType: string; responseType: string; comment: string }> = {};
  for (const [name, fields] of Object.entries(MESSAGES)) nested[name] = message(fields);
  for (const [name, [request, response]] of Object.entries<[Fields, Fields]>(CALLS)) {
    nested[`${name}Request`] = message(request);
    nested[`${name}Response`] = message(response);
    methods[name] = { requestType: `${name}Request`, responseType: `${name}Response`, comment: '' };
  }
  const definitions = fromJSON({ nested: { tfplugin6: { nested: { ...nested, Provider: { methods } } } } });
  return definitions['tfplugin6.Provider'] as ServiceDefinition;
}

function message(fields: Fields): object {
  const described = Object.entries(fields).map(([name, [id, type]]): [string, object] => {
    if (type.endsWith('*')) return [name, { id, type: type.slice(0, -1), rule: 'repeated' }];
    if (type.endsWith('{}')) return [name, { id, type: type.slice(0, -2), keyType: 'string' }];
    return [name, { id, type }];
  });
  return { fields: Object.fromEntries(described) };
}
