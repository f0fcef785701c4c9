import type { Role } from '../../model/kube/objects.js';
import { UsageError } from '../../model/util/errors.js';
import { didYouMean } from '../../model/util/suggest.js';
import type { Fleet, ManagedNode } from './fleet.js';

export interface Selection {
  /** Servers' or Nodes' names, `POOL/KEY`s and pools. None means all. */
  readonly names: readonly string[];
  readonly role?: Role;
}

type Named = Pick<ManagedNode, 'name' | 'role'> & Partial<Pick<ManagedNode, 'nodeName' | 'poolKey'>>;

type Choice = Pick<Fleet, 'nodes' | 'missingNodes'>;

export function selectNodes({ nodes, missingNodes }: Choice, selection: Selection): ManagedNode[] {
  const known = [...new Set(nodes.flatMap(namesOf))];
  const unknown = selection.names.find((name) => !known.includes(name));
  if (unknown !== undefined) {
    const message = `There is no node or pool "${unknown}". Nothing was changed.${didYouMean(unknown, known)}`;
    throw new UsageError([message, ...missingNodes.map(describeMissing)].join('\n'));
  }
  const selected = nodes.filter((node) => isSelected(node, selection));
  if (selected.length > 0) return selected;
  throw new UsageError(`None of those nodes is a ${String(selection.role)}. Nothing was changed.`);
}

export function selectOne(fleet: Choice, selection: Selection): ManagedNode {
  const [node, ...more] = selectNodes(fleet, selection);
  if (node && more.length === 0) return node;
  throw new UsageError(
    `"${selection.names.join()}" is a pool, and this takes one node, such as ${String(node?.poolKey)}. Nothing was changed.`,
  );
}

export function isSelected(node: Named, { names, role = node.role }: Selection): boolean {
  return role === node.role && (names.length === 0 || namesOf(node).some((name) => names.includes(name)));
}

/** It may have been retired on purpose, so no run starts it. */
export function describeMissing({ name, status }: Fleet['missingNodes'][number]): string {
  const remedy = status === 'off' ? "Start it in Hetzner's console" : 'Restart its k3s';
  return `Server ${name} is ${status}, has no Node, and was marked by no run. ${remedy}, which registers the Node again.`;
}

/** A node whose configuration shows no pool counts as a pool of its own. */
export function poolOf({ name, poolKey }: Pick<ManagedNode, 'name' | 'poolKey'>): string {
  return poolIn(poolKey) ?? name;
}

/** From the most exact to the least. */
export function namesOf({ name, nodeName, poolKey }: Omit<Named, 'role'>): string[] {
  return [name, nodeName, poolKey, poolIn(poolKey)].filter((known) => known !== undefined);
}

/** The first part of `POOL/KEY`. */
export function poolIn(poolKey: string | undefined): string | undefined {
  return poolKey?.split('/')[0];
}
