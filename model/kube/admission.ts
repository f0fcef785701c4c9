// Which requests the API server sends to an admission webhook or policy.
import type { Webhook } from './details.js';
import type { KubeNode, Pod } from './objects.js';
import { type LabelSelector, NAMESPACE_NAME_LABEL, needsNamespaceLabels, selects } from './selector.js';
import type { ClusterView } from './view.js';

/** The part of a webhook or an admission policy that chooses its requests. */
export type Matcher = Pick<Webhook, 'rules' | 'namespaceSelector' | 'objectSelector' | 'matchConditions'>;

/** `maybe` if it depends on match conditions, or on the labels of a namespace that could not be read. */
export type Coverage = 'yes' | 'maybe' | 'no';

/** The creation of this pod's replacement. */
export function coversCreation(view: ClusterView, matcher: Matcher, { metadata }: Pod): Coverage {
  const matches = hasRule(matcher, 'CREATE', 'Namespaced', 'pods') && admits(matcher.objectSelector, metadata.labels);
  return matches ? inNamespace(view, matcher, metadata.namespace) : 'no';
}

/** The object of that request is the Eviction, which has no labels. */
export function coversEviction(view: ClusterView, matcher: Matcher, { metadata }: Pod): Coverage {
  const matches = hasRule(matcher, 'CREATE', 'Namespaced', 'pods', 'eviction') && admits(matcher.objectSelector, {});
  return matches ? inNamespace(view, matcher, metadata.namespace) : 'no';
}

export function coversPatch(matcher: Matcher, { metadata }: KubeNode): Coverage {
  const matches = hasRule(matcher, 'UPDATE', 'Cluster', 'nodes') && admits(matcher.objectSelector, metadata.labels);
  return matches ? byConditions(matcher) : 'no';
}

/** For a resource of the core group. `*` matches no subresource, and `pods/*` also matches `pods` itself. */
function hasRule({ rules }: Matcher, operation: string, scope: string, resource: string, subresource = ''): boolean {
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

function inNamespace({ details }: ClusterView, matcher: Matcher, name: string): Coverage {
  const { namespaceSelector: selector } = matcher;
  const labels = details?.namespaces?.find(({ metadata }) => metadata.name === name)?.metadata.labels;
  if (!labels && needsNamespaceLabels(selector)) return 'maybe';
  return admits(selector, { ...labels, [NAMESPACE_NAME_LABEL]: name }) ? byConditions(matcher) : 'no';
}

function byConditions({ matchConditions }: Matcher): Coverage {
  return matchConditions.length > 0 ? 'maybe' : 'yes';
}

/** Unlike a budget's, a webhook's selector matches everything if it is left out. */
function admits(selector: LabelSelector | null | undefined, labels: Readonly<Record<string, string>>): boolean {
  return !selector || selects(selector, labels);
}
