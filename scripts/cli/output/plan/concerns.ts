import { type Concern, describeConcern, stopsRun } from '../../../../model/consent/concern.js';
import { groupBy } from '../../../../model/util/group.js';
import type { RunPlan } from '../../../../runbooks/engine/events.js';
import { wrap } from '../wrap.js';
import type { Detail } from './detail.js';

const SEVERITIES = [
  ['note', 'note'],
  ['warning', 'warning'],
  ['consent', 'NEEDS CONSENT'],
  ['refusal', 'REFUSED'],
] as const;

/** Rules that only repeat what the workload lines say. */
const RESTATED = ['pods-down', 'empty-dir', 'database-switchover'];
/** Rules that explain a workload line in more detail. */
const EXPLAINING = ['dns-gap', 'ingress-gap', 'webhook-gap', 'floating-ip', 'unrepeatable-work'];

/** The most severe come last, nearest the prompt. */
export function describeConcerns(concerns: readonly Concern[], width = Infinity): string {
  return SEVERITIES.flatMap(([severity, label]) =>
    concerns
      .filter((concern) => (concern.needsConsent ? 'consent' : concern.severity) === severity)
      .map((concern) => {
        // What follows an empty line is code to paste, which a line break would spoil.
        const [prose = '', ...code] = describeConcern(concern)
          .split('\n\n')
          .map((part) => part.replaceAll('\n', '\n    '));
        return [wrap(`${label} [${concern.rule}] ${prose}`, width, '    '), ...code].join('\n\n    ');
      }),
  ).join('\n');
}

/** The warnings and notes that the workload lines do not already cover. */
export function remainingConcerns({ concerns, workloads = [] }: RunPlan, detail: Detail): Concern[] {
  const said =
    detail.everything || workloads.length === 0 ? [] : [...RESTATED, ...(detail.explanations ? [] : EXPLAINING)];
  return concerns.filter((concern) => !stopsRun(concern) && !said.includes(concern.rule));
}

export function describeRemaining(plan: RunPlan, detail: Detail, width: number): string {
  const concerns = remainingConcerns(plan, detail);
  if (detail.allConcerns) return describeConcerns(concerns, width);
  const notes = new Set(concerns.filter(({ severity }) => severity === 'note').map(({ rule }) => rule));
  const warnings = groupBy(concerns, ({ severity, rule }) => (severity === 'warning' ? rule : undefined));
  const samples = [...warnings.values()].flatMap(([first, ...others]) =>
    first ? { ...first, rule: others.length > 0 ? `${first.rule}, 1 of ${others.length + 1}` : first.rule } : [],
  );
  return [notes.size > 0 && wrap(`notes: ${[...notes].join(', ')}`, width, '    '), describeConcerns(samples, width)]
    .filter(Boolean)
    .join('\n');
}
