import type { Client } from './client.js';
import type { Values } from './values.js';

export type Labels = Record<string, string>;

export interface Change<State> {
  readonly prior: State;
  readonly planned: State;
  readonly changed: (attribute: keyof State & string) => boolean;
}

/** One resource type. The schema says what it has; this says what the schema does not, and makes the calls. */
export interface Resource<State = Values> {
  /** By attribute, or by `block.attribute`. */
  readonly defaults?: Values;
  readonly replacedBy: readonly string[];
  /** Blocks that are left as they are while the configuration has none. */
  readonly keptWhenUnset?: readonly string[];
  /** Whether a block, so configured, is planned anew every time. */
  neverSettles?(block: string, config: Values): boolean;
  /** Changes the proposal before it is compared with the state. */
  propose?(proposed: Values, prior: Values | null): Values;
  /** Calls `exists` as soon as there is an id: a later failure then leaves a tainted resource, not a lost one. */
  create(client: Client, config: State, exists: (id: number | string) => void): Promise<void>;
  /** What the API says, to be laid over the state; nothing if the resource is gone. */
  read(client: Client, state: State): Promise<Values | undefined>;
  update?(client: Client, change: Change<State>): Promise<void>;
  delete(client: Client, state: State): Promise<void>;
}

export interface Named {
  readonly id: string;
  readonly name: string;
  readonly labels: Labels | null;
}

export async function updateNameAndLabels(
  client: Client,
  path: string,
  { planned, changed }: Change<Named>,
): Promise<void> {
  if (changed('name')) await client.send('PUT', path, { name: planned.name });
  if (changed('labels')) await client.send('PUT', path, { labels: planned.labels ?? {} });
}
