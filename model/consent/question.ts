import { counted, listed } from '../util/text.js';

interface ClusterAddress {
  readonly context: string;
  readonly server: string;
}

/** Every stock k3s calls its context "default", so only the API address tells two clusters apart. */
export function describeCluster({ context, server }: ClusterAddress): string {
  return `the cluster at ${server} (context ${context})`;
}

/** "2 nodes (a, b)". */
export function countedAndNamed(names: readonly string[], noun: string): string {
  return `${counted(names.length, noun)} (${listed(names)})`;
}

/** The question before a run that works on these servers. A server with two jobs counts once. */
export function askToGoAhead(names: readonly string[], cluster: ClusterAddress): string {
  return `Go ahead with ${countedAndNamed([...new Set(names)], 'node')} in ${describeCluster(cluster)}?`;
}
