// ValidatingAdmissionPolicies are not copied, because their expressions are free text and can read any field.
import { z } from 'zod';
import { coversCreation, coversEviction, type Matcher } from '../kube/admission.js';
import { webhookSchema } from '../kube/details.js';
import { listOf, metadataSchema, optionalText, type Pod } from '../kube/objects.js';
import type { ClusterView } from '../kube/view.js';

const metadata = metadataSchema.extend({ managedFields: listOf(z.object({ time: optionalText })) });
const { namespaceSelector, objectSelector, rules } = webhookSchema.shape;
const matchSchema = z.object({ namespaceSelector, objectSelector, resourceRules: rules }).prefault({});

export const policySchema = z.object({ metadata, spec: z.object({ matchConstraints: matchSchema }) });
export const bindingSchema = z.object({
  metadata,
  spec: z.object({ policyName: z.string(), validationActions: listOf(z.string()), matchResources: matchSchema }),
});

/** A policy with one of the bindings that make it deny requests. */
export interface Policy {
  readonly name: string;
  /** A request must match all of them. */
  readonly matchers: readonly Matcher[];
  /** When either was last changed, in milliseconds. */
  readonly since: number;
}

/** If the bindings could not be read, every policy is taken to be in force wherever it matches. */
export function policiesInForce(
  policies: readonly z.output<typeof policySchema>[],
  bindings: readonly z.output<typeof bindingSchema>[] | undefined,
): Policy[] {
  return policies.flatMap(({ metadata, spec: { matchConstraints: own } }) => {
    const alone = { name: metadata.name, matchers: [matcherOf(own, own)], since: changedAt(metadata) };
    if (!bindings) return alone;
    return bindings
      .filter(({ spec }) => spec.policyName === alone.name && spec.validationActions.includes('Deny'))
      .map((binding) => ({
        name: alone.name,
        matchers: [...alone.matchers, matcherOf(binding.spec.matchResources, own)],
        since: Math.max(alone.since, changedAt(binding.metadata)),
      }));
  });
}

export function judgesCreation(view: ClusterView, { matchers }: Policy, pod: Pod): boolean {
  return matchers.every((matcher) => coversCreation(view, matcher, pod) !== 'no');
}

/** A policy for all resources seldom has a view on evictions. */
export function judgesEviction(view: ClusterView, { matchers }: Policy, pod: Pod): boolean {
  return (
    matchers.some(({ rules }) => rules.some(({ resources }) => resources.includes('pods/eviction'))) &&
    matchers.every((matcher) => coversEviction(view, matcher, pod) !== 'no')
  );
}

type Match = z.output<typeof matchSchema>;

/** A binding without rules takes those of its policy. */
function matcherOf({ resourceRules, ...selectors }: Match, ofPolicy: Match): Matcher {
  return {
    ...selectors,
    rules: resourceRules.length > 0 ? resourceRules : ofPolicy.resourceRules,
    matchConditions: [],
  };
}

function changedAt({ creationTimestamp, managedFields }: z.output<typeof metadata>): number {
  const times = [creationTimestamp, ...managedFields.map(({ time }) => time)];
  return Math.max(0, ...times.flatMap((time) => (time === undefined ? [] : Date.parse(time))));
}
