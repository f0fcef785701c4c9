import type { Role } from '../../model/kube/objects.js';
import { UsageError } from '../../model/util/errors.js';
import { didYouMean } from '../../model/util/suggest.js';
import type { ManagedNode } from './fleet.js';

export interface Selection {
  /** Servers' or Nodes' names, `POOL/KEY`s and pools. None means all. */
  readonly names: readonly string[];
  readonly role?: Role;
}

type Named = Pick<ManagedNode, 'name' | 'role'> & Partial<Pick<ManagedNode, 'nodeName' | 'poolKey'>>;

export function selectNodes(nodes: readonly ManagedNode[], selection: Selection): ManagedNode[] {
  const known = [...new Set(nodes.flatMap(namesOf))];
  const unknown = selection.names.find((name) => !known.includes(name));
  if (unknown !== undefined) {
    throw new UsageError(`There is no node or pool "${unknown}". Nothing was changed.${didYouMean(unknown, known)}`);
  }
  const selected = nodes.filter((node) => isSelected(node, selection));
  if (selected.length > 0) return selected;
  throw new UsageError(`None of those nodes is a ${String(selection.role)}. Nothing was changed.`);
}

export function selectOne(nodes: readonly ManagedNode[], selection: Selection): ManagedNode {
  const [node, ...more] = selectNodes(nodes, selection);
  if (node && more.length === 0) return node;
  throw new UsageError(
    `"${selection.names.join()}" is a pool, and this takes one node, such as ${String(node?.poolKey)}. Nothing was changed.`,
  );
}

export function isSelected(node: Named, { names, role = node.role }: Selection): boolean {
  return role === node.role && (names.length === 0 || namesOf(node).some((name) => names.includes(name)));
}

function namesOf({ name, nodeName, poolKey }: Named): string[] {
  return [name, nodeName, poolKey, poolKey?.split('/')[0]].filter((known) => known !== undefined);
}
