// The servers that the configuration asks for, whatever it is written in.
import type { Concern } from '../../../model/consent/concern.js';
import type { Role } from '../../../model/kube/objects.js';
import type { RunPlan } from '../../engine/events.js';

export type Edit =
  /** `like` is the address of the server whose own settings the new one gets. */
  | ({ readonly kind: 'add'; readonly address: string; readonly like?: string; readonly type?: string } & Company)
  | ({ readonly kind: 'retype'; readonly address: string; readonly type: string } & Company)
  | { readonly kind: 'remove' | 'bootstrap'; readonly address: string };

interface Company {
  /** The addresses that get the type too, if the files cannot give it to one server alone. */
  readonly fellows?: readonly string[];
}

export interface Pool {
  /** Its servers go by their index, so only the last can be taken out. */
  readonly isCount: boolean;
  readonly addresses: readonly string[];
  /** The address of its next server. Only a count can give one that is `occupied`. */
  next(like: string | undefined, occupied: readonly string[]): string;
}

/** What the files say of a server, as far as they can be read. */
export interface Entry {
  readonly name?: string;
  readonly type?: string;
  readonly role?: Role;
  readonly location?: string;
}

export type Undo = () => Promise<void> | void;

/**
 * A roster is immutable: an edit returns a new one. If the files cannot express an edit, it throws a `Failure` that
 * says why.
 */
export interface Roster {
  /** The address of the control plane that new nodes join, where that is a role which we can move. */
  readonly bootstrap: string | undefined;
  /** The version or the channel that a new node installs, such as `v1.34`. */
  readonly k3sVersion: string | undefined;
  readonly isEdited: boolean;
  /** Undefined for a server that is a block of its own. */
  poolAt(address: string): Pool | undefined;
  poolNamed(name: string): Pool | undefined;
  entryAt(address: string): Entry;
  with(edit: Edit): Roster;
  describe(): Pick<RunPlan, 'edit' | 'hclEdits'>;
  /** Why its edits may not be saved. `then` says what to do after making them by hand. */
  obstacle(mayWrite: boolean, then: string | undefined): Concern | undefined;
  save(): Promise<Undo>;
}
