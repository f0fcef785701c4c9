import { counted } from '../util/text.js';

interface Turned {
  readonly node: string;
  readonly fate?: string | undefined;
  readonly successor?: string | undefined;
  readonly after?: { readonly type: string } | undefined;
}

/** A sentence, without its full stop, about a server that came or went. Undefined for any other. */
export function describeFate({ node, fate, successor = node, after }: Turned): string | undefined {
  const heir = `${successor}${after ? ` (${after.type})` : ''}`;
  if (fate === 'added') return `${heir} has joined`;
  if (fate === 'replaced') return `${node} is deleted, and ${heir} has taken over`;
  return fate === undefined ? undefined : `${node} is deleted`;
}

/** "2 nodes replaced and 1 node added", or nothing. */
export function tallyFates(nodes: readonly Turned[]): string {
  return ['replaced', 'added', 'retired']
    .map((fate) => [fate, nodes.filter((node) => node.fate === fate).length] as const)
    .flatMap(([fate, count]) => (count > 0 ? `${counted(count, 'node')} ${fate}` : []))
    .join(' and ');
}
