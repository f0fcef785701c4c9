import type { Observation } from './subject.js';
import type { Finding, InspectOptions } from './verdict.js';

/** Turns each waived refusal into a warning that names its waiver, and notes the waivers that covered nothing. */
export function applyWaivers(observations: readonly Observation[], options: InspectOptions): Observation[] {
  const given = new Set([
    ...(options.allow ?? []).map((address) => `--allow ${address}`),
    ...(options.allowAttributes ?? []).map((attribute) => `--allow-attribute ${attribute}`),
  ]);
  const accepted = new Set((options.accept ?? []).map((risk) => `--accept ${risk}`));
  const findings = observations.map((finding): Observation => {
    const { waivable, attribute } = finding;
    if (finding.severity !== 'refusal') return finding;
    const waivedBy = [
      attribute && `--allow-attribute ${attribute}`,
      waivable && finding.address && `--allow ${finding.address}`,
      finding.risk && `--accept ${finding.risk}`,
    ].find((flag) => flag && (given.has(flag) || accepted.has(flag)));
    return waivedBy ? { ...finding, severity: 'warning', remedy: undefined, waivedBy } : finding;
  });
  const used = new Set(findings.map(({ waivedBy }) => waivedBy));
  return findings.concat([...given].filter((flag) => !used.has(flag)).map(unusedWaiver));
}

/** No rule names its own waiver, because the runbooks apply the same rules and do not have the gate's flags. */
export function withWaiverNamed({ waivable, attribute, ...finding }: Observation): Finding {
  const { rule, severity, remedy } = finding;
  if (!waivable || severity !== 'refusal' || !remedy?.endsWith('.')) return finding;
  const waiver = attribute ? `--allow-attribute ${attribute}` : `--allow ${rule === 'unknown-key' ? 'KEY' : 'ADDRESS'}`;
  return { ...finding, remedy: `${remedy} To let it pass, waive it with ${waiver}.` };
}

function unusedWaiver(flag: string): Finding {
  return { rule: 'unused-waiver', severity: 'note', message: `${flag} waives nothing in this plan` };
}
