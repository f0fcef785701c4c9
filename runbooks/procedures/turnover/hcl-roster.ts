import { type Concern, refusal } from '../../../model/consent/concern.js';
import { editsOf } from '../../../model/hcl/describe.js';
import { describeEdits } from '../../../model/hcl/edit.js';
import * as pools from '../../../model/hcl/pools.js';
import { type Files, retyped } from '../../../model/hcl/retype.js';
import type { Settings } from '../../../model/settings/settings.js';
import { unwritable } from '../../fleet/edit-proof.js';
import type { Edit, Entry, Pool, Roster, Undo } from './roster.js';

/** Matches the setting by the names that kube-hetzner and k3s's install script give it. */
const K3S_VERSION = /^[^#\n]*k3s_(?:version|channel)"?\s*[=:]\s*["']?(v1\.\d+[\w.+]*)/gim;

/** The operator's own Terraform files. */
export class HclRoster implements Roster {
  readonly bootstrap = undefined;

  constructor(
    private readonly files: Files,
    private readonly settings: Settings,
  ) {}

  /** An exact version takes precedence over a channel, and is the longer of the two texts. */
  get k3sVersion(): string | undefined {
    const { places } = this.files.sources;
    return [...places.variableFiles.toReversed(), ...places.configurationFiles('.')]
      .flatMap(({ text }) => [...text.matchAll(K3S_VERSION)].map(([, version = '']) => version))
      .sort((a, b) => b.length - a.length)[0];
  }

  get isEdited(): boolean {
    return this.files.sources.rewrites.length > 0;
  }

  poolAt(address: string): Pool | undefined {
    return asPool(pools.poolAt(this.files.sources, this.files.variables, address));
  }

  poolNamed(name: string): Pool | undefined {
    return asPool(pools.poolNamed(this.files.sources, this.files.variables, name));
  }

  entryAt(address: string): Entry {
    return { type: pools.typeAt(this.files.sources, this.files.variables, address) };
  }

  with(edit: Edit): Roster {
    const { files } = this;
    const sources = edit.kind === 'remove' ? pools.withoutServer(files, edit.address) : this.typed(edit);
    return new HclRoster({ ...files, sources }, this.settings);
  }

  describe(): ReturnType<Roster['describe']> {
    return { edit: undefined, hclEdits: editsOf(this.files.sources.rewrites) };
  }

  obstacle(mayWrite: boolean, then: string | undefined): Concern | undefined {
    const { rewrites } = this.files.sources;
    const byHand = then && `write this, then ${then}:\n\n${describeEdits(editsOf(rewrites))}`;
    const fixed = unwritable({ settings: this.settings }, rewrites);
    if (fixed)
      return {
        ...fixed,
        remedy: byHand ? `In the place that sets the value, ${byHand}` : 'Move it into a .tfvars file.',
      };
    if (mayWrite) return undefined;
    const message = 'This takes an edit of your own Terraform files, which are edited only when you ask.';
    return refusal('edit-by-hand', message, `Add --write.${byHand ? ` Or ${byHand}` : ''}`);
  }

  save(): Promise<Undo> {
    const { places, rewrites } = this.files.sources;
    return Promise.resolve().then(() => places.save(rewrites, { keep: true }));
  }

  /** In a module that is called twice, an exception for one index would reach the other pool too. */
  private typed(edit: Edit): Files['sources'] {
    const { files } = this;
    if (edit.kind !== 'add' && edit.kind !== 'retype') return files.sources;
    const { address, type, fellows } = edit;
    try {
      return edit.kind === 'add' ? pools.withServer(files, address, edit) : pools.withType(files, address, edit.type);
    } catch (error) {
      if (!(error instanceof pools.Inexpressible) || type === undefined) throw error;
      const sources = edit.kind === 'add' ? pools.withServer(files, address, { like: edit.like }) : files.sources;
      const all = fellows && retyped({ ...files, sources }, new Map([address, ...fellows].map((each) => [each, type])));
      if (all) return all;
      if (fellows || this.poolAt(address)?.isCount !== true) throw error;
      throw new pools.Inexpressible(
        `No edit was found that gives ${address} alone the type ${type}. Replace its whole pool.`,
      );
    }
  }
}

function asPool(pool: pools.Pool | undefined): Pool | undefined {
  return (
    pool && {
      isCount: pool.kind === 'count',
      addresses: pool.keys.map((key) => pool.addressOf(key)),
      next: (_, occupied) => nextAddress(pool, occupied),
    }
  );
}

function nextAddress(pool: pools.Pool, occupied: readonly string[]): string {
  const key = pools.nextKey(pool);
  const address = pool.addressOf(key);
  return pool.kind === 'keyed' && occupied.includes(address)
    ? nextAddress({ ...pool, keys: [...pool.keys, key] }, occupied)
    : address;
}
