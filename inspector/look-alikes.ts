import { asObject, isList, isObject, type JsonObject } from './json.js';

// No message here quotes the input, which may hold secrets.

const SHOW = 'terraform show -json tfplan > plan.json';
const PLAN_AND_SHOW = `terraform plan -out=tfplan && ${SHOW}`;

const EVENT_STREAM = `This is the event stream of "plan -json", not a plan. Run: ${PLAN_AND_SHOW}`;
const SEVERAL_PLANS = `This holds several plans or other JSON documents. Write each plan to a file of its own: ${SHOW}`;

/** How a text's brackets add up. */
export interface Outline {
  /** Objects and lists that close at the top level. */
  readonly documents: number;
  /** The text ends inside a string, object or list. */
  readonly open: boolean;
}

type LookAlike<Input> = readonly [recognise: (input: Input) => boolean, message: string];

const has =
  (...keys: string[]) =>
  (document: JsonObject): boolean =>
    keys.every((key) => key in document);

const JSON_LOOK_ALIKES: readonly LookAlike<JsonObject>[] = [
  [has('@level', '@message'), EVENT_STREAM],
  [has('serial', 'lineage'), `This is a state file, not a plan. Run: ${PLAN_AND_SHOW}`],
  [has('plan_format_version'), `This is HCP Terraform's redacted plan, which leaves things out. Run: ${PLAN_AND_SHOW}`],
  [has('format_version', 'valid'), `This is the output of "validate -json", not a plan. Run: ${PLAN_AND_SHOW}`],
  [has('format_version', 'provider_schemas'), `This is a provider schema, not a plan. Run: ${PLAN_AND_SHOW}`],
  [
    (document) => 'format_version' in document && ('values' in document || Object.keys(document).length === 1),
    `This is the state, which "show -json" prints when no plan file is named. Run: ${PLAN_AND_SHOW}`,
  ],
  [
    (document) => ['//', 'resource', 'provider', 'terraform', 'module'].some((key) => key in document),
    `This is configuration, such as cdk.tf.json, not a plan. In its directory, run: ${PLAN_AND_SHOW}`,
  ],
];

const matches =
  (pattern: RegExp) =>
  (text: string): boolean =>
    pattern.test(text);

const TEXT_LOOK_ALIKES: readonly LookAlike<string>[] = [
  [
    matches(/^(\[command\]|::debug::|::set-output )/m),
    `This has lines from the setup-terraform or setup-opentofu wrapper around the plan. Set "terraform_wrapper: false" (or "tofu_wrapper: false"), then run: ${SHOW}`,
  ],
  [
    matches(/^.{0,12}\d\d:\d\d:\d\d\.\d{3}.{1,20}(STDOUT|STDERR|INFO|WARN|ERROR|DEBUG)\b|^time=\S{1,40} level=/m),
    'This has Terragrunt log lines in it. Keep stderr apart (no 2>&1) and run: terragrunt show -json tfplan --tf-forward-stdout > plan.json',
  ],
  [matches(/^\{\s*"@level"/m), EVENT_STREAM],
  [
    matches(/^(?![ \t]*["{]).{0,200}(will perform the following actions|No changes\.|Plan:.{1,20} to (add|import))/m),
    `This is a plan as text, for people to read. Add -json: ${PLAN_AND_SHOW}`,
  ],
  [
    matches(/^(resource|module|provider|variable) "|^terraform \{/m),
    `This is configuration, not a plan. In its directory, run: ${PLAN_AND_SHOW}`,
  ],
];

/** Enough for any banner or trailer, and it keeps the patterns quick on a huge input. */
const SAMPLE_LENGTH = 65_536;

export const BINARY_PLAN = `This is a binary plan file. In the directory where it was planned, run: ${SHOW}`;

/** What a valid JSON document that is not a plan is instead, and how to get the plan. */
export function describeOtherJson(document: unknown): string {
  if (isList(document) && 'planned_values' in asObject(document[0])) return SEVERAL_PLANS;
  const known = isObject(document) ? JSON_LOOK_ALIKES.find(([recognise]) => recognise(document)) : undefined;
  return (
    known?.[1] ?? `This is JSON, but not a plan: a plan has format_version and planned_values. Run: ${PLAN_AND_SHOW}`
  );
}

/** The same for a text that is not one JSON document. */
export function describeOtherText(text: string, { documents, open }: Outline): string {
  const trimmed = text.trim();
  if (trimmed === '')
    return `This is empty, so the command that wrote it probably failed. Check its exit code: ${SHOW}`;
  const sample = `${trimmed.slice(0, SAMPLE_LENGTH)}\n${trimmed.slice(-SAMPLE_LENGTH)}`;
  const known = TEXT_LOOK_ALIKES.find(([recognise]) => recognise(sample));
  if (known) return known[1];
  if (trimmed.startsWith('{') && documents > 1 && trimmed.endsWith('}')) return SEVERAL_PLANS;
  if (trimmed.startsWith('{') && open) {
    return `This JSON is cut off, so the command that wrote it probably failed. Use "set -o pipefail", and run again: ${SHOW}`;
  }
  if (trimmed.startsWith('{') && trimmed.endsWith('}')) {
    return `This is not valid JSON: it was edited, or other text is mixed into it. Write it again, keeping stderr apart: ${SHOW}`;
  }
  if (sample.includes('"format_version"')) {
    return `This is not valid JSON: other text is mixed into the plan. Keep stderr apart (no 2>&1) and run: ${SHOW}`;
  }
  return `This is not JSON, so it is not a plan. Run: ${PLAN_AND_SHOW}`;
}
