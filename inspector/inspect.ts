import type { Plan } from './plan.js';
import { ACCIDENT_RULES } from './rules/accidents.js';
import { CHANGE_RULES } from './rules/changes.js';
import { EXPECTATION_RULES } from './rules/expectation.js';
import { INTEGRITY_RULES } from './rules/integrity.js';
import { MEMBERSHIP_RULES } from './rules/membership.js';
import { REMARK_RULES } from './rules/remarks.js';
import { SERVER_UPDATE_RULES } from './rules/server-updates.js';
import { newServersOfWithdrawnTypes, TYPE_RULES, typeOfNewMember } from './rules/type-change.js';
import { type Observation, type Subject, subjectOf } from './subject.js';
import { summarise } from './summary.js';
import type { InspectOptions, Verdict } from './verdict.js';
import { applyWaivers, withWaiverNamed } from './waivers.js';

const RULES = [
  ...INTEGRITY_RULES,
  ...ACCIDENT_RULES,
  ...EXPECTATION_RULES,
  ...MEMBERSHIP_RULES,
  ...TYPE_RULES,
  typeOfNewMember,
  newServersOfWithdrawnTypes,
  ...SERVER_UPDATE_RULES,
  ...CHANGE_RULES,
  ...REMARK_RULES,
];

const SEVERITIES = ['refusal', 'warning', 'note'] as const;

/** Judges a plan by every rule. Pure: it needs no credentials and no network. */
export function inspectPlan(plan: Plan, options: InspectOptions): Verdict {
  const subject = subjectOf(plan, options);
  const findings = observe(subject).map(withWaiverNamed);
  return {
    passed: findings.every(({ severity }) => severity !== 'refusal'),
    expect: options.expect,
    mode: subject.mode,
    resizes: subject.resizes.map((server) => summarise(server, subject.types)),
    pending: subject.pending.length,
    findings: SEVERITIES.flatMap((wanted) => findings.filter(({ severity }) => severity === wanted)),
  };
}

/** For the runbooks: what the gate would refuse, with remedies that name none of its flags. */
export function refusalsOf(plan: Plan, options: InspectOptions): Observation[] {
  return observe(subjectOf(plan, options)).filter(({ severity }) => severity === 'refusal');
}

function observe(subject: Subject): Observation[] {
  return applyWaivers(
    RULES.flatMap((rule) => rule(subject)),
    subject.options,
  );
}
