import { z } from 'zod';
import { UsageError } from '../../model/util/errors.js';
import { listOf } from '../../model/kube/metadata.js';
import { didYouMean } from '../../model/util/suggest.js';
import { validated } from './kubectl-errors.js';

export interface Identity {
  readonly context: string;
  readonly server: string;
}

export const KUBECONFIG_REMEDY =
  'Pass --kubeconfig FILE or set KUBECONFIG; each k3s server has one in /etc/rancher/k3s/k3s.yaml.';

const kubeconfigSchema = z.object({
  'current-context': z.string().default(''),
  contexts: listOf(z.object({ name: z.string(), context: z.object({ cluster: z.string().default('') }) })),
  clusters: listOf(z.object({ name: z.string(), cluster: z.object({ server: z.string().default('') }) })),
});

/** Finds the context in the output of `kubectl config view`. Left to itself, kubectl would try localhost:8080. */
export function identityIn(kubeconfig: unknown, wanted: string | undefined, source: string): Identity {
  const config = validated(kubeconfigSchema, kubeconfig, 'a kubeconfig');
  const names = config.contexts.map(({ name }) => name);
  if (names.length === 0)
    throw new UsageError(`No kubeconfig with a context was found at ${source}. ${KUBECONFIG_REMEDY}`);
  const context = wanted ?? config['current-context'];
  if (context === '') {
    throw new UsageError(
      `The kubeconfig ${source} has no current context. Pass --context with one of: ${names.join(', ')}.`,
    );
  }
  const cluster = config.contexts.find(({ name }) => name === context)?.context.cluster;
  if (cluster === undefined) {
    throw new UsageError(`The kubeconfig ${source} has no context "${context}".${didYouMean(context, names)}`);
  }
  const address = config.clusters.find(({ name }) => name === cluster)?.cluster.server ?? '';
  const server = address.includes('://') ? address : `https://${address}`;
  if (!URL.canParse(server)) {
    throw new UsageError(`Context "${context}" in ${source} has no valid server address. ${KUBECONFIG_REMEDY}`);
  }
  // Rebuilt from its parts, so that a password in the address is never shown.
  const { origin, pathname } = new URL(server);
  return { context, server: origin + pathname.replace(/\/$/, '') };
}

/** The name of a context's entry under `clusters`. */
export function clusterOf(kubeconfig: unknown, context: string): string {
  const { contexts } = validated(kubeconfigSchema, kubeconfig, 'a kubeconfig');
  return contexts.find(({ name }) => name === context)?.context.cluster ?? '';
}
