import type { Webhook } from './details.js';
import { isFinished, type Pod, type Service } from './objects.js';
import { hasLabels } from './selector.js';
import type { ClusterView } from './view.js';

/** The pods that a Service selects, ready or not. One without a selector selects none. */
export function podsBehind({ pods }: ClusterView, { metadata, spec: { selector } }: Service): Pod[] {
  if (Object.keys(selector).length === 0) return [];
  return pods.filter(
    (pod) =>
      pod.metadata.namespace === metadata.namespace && !isFinished(pod) && hasLabels(selector, pod.metadata.labels),
  );
}

export function loadBalancersOf({ services }: Pick<ClusterView, 'services'>): Service[] {
  return services.filter(({ spec }) => spec.type === 'LoadBalancer');
}

/** The admission webhooks that pods of this cluster serve, each with those pods. */
export function servedWebhooks(view: ClusterView): { webhook: Webhook; pods: Pod[] }[] {
  const configurations = [...(view.details?.mutatingWebhooks ?? []), ...(view.details?.validatingWebhooks ?? [])];
  return configurations
    .flatMap(({ webhooks }) => webhooks)
    .flatMap((webhook) => {
      const { namespace, name } = webhook.clientConfig.service ?? {};
      const service = view.services.find(({ metadata }) => metadata.namespace === namespace && metadata.name === name);
      return service ? { webhook, pods: podsBehind(view, service) } : [];
    });
}
