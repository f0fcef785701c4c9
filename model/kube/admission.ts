// Which requests the API server sends to an admission webhook.
import type { Webhook } from './details.js';
import type { KubeNode, Pod } from './objects.js';
import { type LabelSelector, NAMESPACE_NAME_LABEL, needsNamespaceLabels, selects } from './selector.js';
import type { ClusterView } from './view.js';

/** `maybe` if it depends on match conditions, or on the labels of a namespace that could not be read. */
export type Coverage = 'yes' | 'maybe' | 'no';

/** The creation of this pod's replacement. */
export function coversCreation(view: ClusterView, webhook: Webhook, { metadata }: Pod): Coverage {
  const matches = hasRule(webhook, 'CREATE', 'Namespaced', 'pods') && admits(webhook.objectSelector, metadata.labels);
  return matches ? inNamespace(view, webhook, metadata.namespace) : 'no';
}

/** The object of that request is the Eviction, which has no labels. */
export function coversEviction(view: ClusterView, webhook: Webhook, { metadata }: Pod): Coverage {
  const matches = hasRule(webhook, 'CREATE', 'Namespaced', 'pods', 'eviction') && admits(webhook.objectSelector, {});
  return matches ? inNamespace(view, webhook, metadata.namespace) : 'no';
}

export function coversPatch(webhook: Webhook, { metadata }: KubeNode): Coverage {
  const matches = hasRule(webhook, 'UPDATE', 'Cluster', 'nodes') && admits(webhook.objectSelector, metadata.labels);
  return matches ? byConditions(webhook) : 'no';
}

/** For a resource of the core group. `*` matches no subresource, and `pods/*` also matches `pods` itself. */
function hasRule({ rules }: Webhook, operation: string, scope: string, resource: string, subresource = ''): boolean {
  const fits = (wanted: string) => (pattern: string) => pattern === '*' || pattern === wanted;
  return rules.some(
    (rule) =>
      rule.apiGroups.some(fits('')) &&
      rule.operations.some(fits(operation)) &&
      fits(scope)(rule.scope ?? '*') &&
      rule.resources.some((pattern) => {
        const [main = '', sub = ''] = pattern.split('/');
        return fits(resource)(main) && fits(subresource)(sub);
      }),
  );
}

function inNamespace({ details }: ClusterView, webhook: Webhook, name: string): Coverage {
  const { namespaceSelector: selector } = webhook;
  const labels = details?.namespaces?.find(({ metadata }) => metadata.name === name)?.metadata.labels;
  if (!labels && needsNamespaceLabels(selector)) return 'maybe';
  return admits(selector, { ...labels, [NAMESPACE_NAME_LABEL]: name }) ? byConditions(webhook) : 'no';
}

function byConditions({ matchConditions }: Webhook): Coverage {
  return matchConditions.length > 0 ? 'maybe' : 'yes';
}

/** Unlike a budget's, a webhook's selector matches everything if it is left out. */
function admits(selector: LabelSelector | null | undefined, labels: Readonly<Record<string, string>>): boolean {
  return !selector || selects(selector, labels);
}
