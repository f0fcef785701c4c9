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

/** "2 nodes replaced and 1 node added", or nothing. A spare, which came and went, does not count. */
export function tallyFates(nodes: readonly Turned[]): string {
  const arrived: string[] = [];
  const departed: string[] = [];
  for (const { node, fate, successor } of nodes) {
    if (fate === 'replaced' || fate === 'retired') {
      if (arrived.includes(node)) arrived.splice(arrived.indexOf(node), 1);
      else departed.push(node);
    }
    if (fate === 'replaced' || fate === 'added') arrived.push(successor ?? node);
  }
  const isSwap = nodes.some(({ fate }) => fate === 'replaced') || departed.some((name) => arrived.includes(name));
  const replaced = isSwap ? Math.min(arrived.length, departed.length) : 0;
  return Object.entries({ replaced, added: arrived.length - replaced, retired: departed.length - replaced })
    .flatMap(([fate, count]) => (count > 0 ? `${counted(count, 'node')} ${fate}` : []))
    .join(' and ');
}
