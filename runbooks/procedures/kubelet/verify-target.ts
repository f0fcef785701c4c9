import type { GuestAccess } from '../../../clients/guest/port.js';
import { Failure } from '../../../model/util/errors.js';
import type { Difference, Expected } from '../../../model/kubelet/comparison.js';
import { expectedOf } from '../../../model/kubelet/outlook.js';
import type { ManagedNode } from '../../fleet/fleet.js';
import { awaitsWriter, type Intent } from './intent.js';
import { readNodeFiles } from './node-files.js';

/** What `verify` expects of one node. */
export interface Target {
  readonly name: string;
  readonly nodeName: string;
  readonly expected: Expected;
  /** What is still to be done there, and `configz` cannot show. */
  readonly undone: readonly Difference[];
  /**
   * Why its files were not read. Only the files distinguish a key that we once set from one that somebody else sets.
   */
  readonly unread?: string;
}

export async function targetOf(node: ManagedNode, planned: Intent, host: GuestAccess | undefined): Promise<Target> {
  const hidden = planned.module?.lists.shared.find(({ args }) => args === undefined);
  if (hidden) {
    throw new Failure(
      `Terraform's plan does not hold the value of ${hidden.name}. Write it as a literal list, or as one variable.`,
    );
  }
  const { name, nodeName } = node;
  const withoutFiles = { name, nodeName, expected: { values: planned.wanted, owned: [] }, undone: undoneOf(planned) };
  if (!host) return { ...withoutFiles, unread: 'SSH is not used' };
  try {
    const { intent, change } = await readNodeFiles(host, await host.readSetup(), node, planned);
    return { name, nodeName, expected: expectedOf(change), undone: undoneOf(intent) };
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return { ...withoutFiles, unread: error.message };
  }
}

function undoneOf(intent: Intent): Difference[] {
  const { module } = intent;
  if (!module || !awaitsWriter(intent)) return [];
  const live = module.wasRolledBack ? 'rolled back' : 'out of date';
  return [{ key: 'config.yaml', live, expected: `written by ${module.writer.address}` }];
}
