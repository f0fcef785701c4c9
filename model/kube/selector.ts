import { z } from 'zod';
import { UsageError } from '../util/errors.js';
import { listOf, stringMap } from './metadata.js';

export const NAMESPACE_NAME_LABEL = 'kubernetes.io/metadata.name';

const requirementSchema = z.object({ key: z.string(), operator: z.string(), values: listOf(z.string()) });

export const labelSelectorSchema = z.object({ matchLabels: stringMap, matchExpressions: listOf(requirementSchema) });

export const nodeSelectorSchema = z.object({
  nodeSelectorTerms: listOf(
    z.object({ matchExpressions: listOf(requirementSchema), matchFields: listOf(requirementSchema) }),
  ),
});

type Labels = Readonly<Record<string, string>>;
type Requirement = z.output<typeof requirementSchema>;
export type LabelSelector = z.output<typeof labelSelectorSchema>;
export type NodeSelector = z.output<typeof nodeSelectorSchema>;

/** An empty selector matches everything, and a missing one nothing. */
export function selects(selector: LabelSelector | null | undefined, labels: Labels): boolean {
  if (!selector) return false;
  return hasLabels(selector.matchLabels, labels) && selector.matchExpressions.every((rule) => meets(rule, labels));
}

export function hasLabels(wanted: Labels, labels: Labels): boolean {
  return Object.entries(wanted).every(([key, value]) => labels[key] === value);
}

/** The keys of the labels that it selects by. */
export function selectorKeys(selector: LabelSelector | null | undefined): string[] {
  return [...Object.keys(selector?.matchLabels ?? {}), ...(selector?.matchExpressions ?? []).map(({ key }) => key)];
}

/** Of a namespace that cannot be read, we know only the label that holds its name. */
export function needsNamespaceLabels(selector: LabelSelector | null | undefined): boolean {
  return selectorKeys(selector).some((key) => key !== NAMESPACE_NAME_LABEL);
}

/** Any one term is enough, and an empty term matches no node. */
export function selectsNode(selector: NodeSelector, node: { name: string; labels: Labels }): boolean {
  return selector.nodeSelectorTerms.some(
    ({ matchExpressions, matchFields }) =>
      matchExpressions.length + matchFields.length > 0 &&
      matchExpressions.every((rule) => meets(rule, node.labels)) &&
      matchFields.every((rule) => meets(rule, { 'metadata.name': node.name })),
  );
}

/** Reads a selector as kubectl takes it: `app=web,tier!=db,env in (a,b),!legacy`. */
export function parseSelector(text: string): LabelSelector {
  const parts = text.trim() === '' ? [] : text.split(/,(?![^(]*\))/);
  return { matchLabels: {}, matchExpressions: parts.map((part) => parseRequirement(part.trim())) };
}

const OPERATORS: Labels = { '=': 'In', '==': 'In', in: 'In', '!=': 'NotIn', notin: 'NotIn', '>': 'Gt', '<': 'Lt' };

function parseRequirement(text: string): Requirement {
  const [, not, bareKey] = /^(!?)\s*([\w./-]+)$/.exec(text) ?? [];
  if (bareKey) return { key: bareKey, operator: not ? 'DoesNotExist' : 'Exists', values: [] };
  const [, key, sign = '', values = ''] =
    /^([\w./-]+)\s*(==?|!=|<|>)\s*([\w.-]*)$/.exec(text) ??
    /^([\w./-]+)\s+(in|notin)\s*\(([\w\s.,-]*)\)$/.exec(text) ??
    [];
  const operator = OPERATORS[sign];
  if (key && operator) return { key, operator, values: values.split(',').map((value) => value.trim()) };
  throw new UsageError(`"${text}" is not a label selector. Write one such as app=web, tier!=db or env in (a,b).`);
}

function meets({ key, operator, values }: Requirement, labels: Labels): boolean {
  const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
  if (value === undefined) return operator === 'NotIn' || operator === 'DoesNotExist';
  if (operator === 'In') return values.includes(value);
  if (operator === 'NotIn') return !values.includes(value);
  const integer = /^[+-]?\d+$/.test(value) ? Number(value) : NaN;
  if (operator === 'Gt') return integer > Number(values[0]);
  if (operator === 'Lt') return integer < Number(values[0]);
  return operator === 'Exists';
}
