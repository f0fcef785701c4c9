import type { Finding, Mode, ResizeSummary, TypeSummary, Verdict } from '../../../../inspector/verdict.js';
import { formatChange } from '../../../../model/hetzner/cost.js';
import { earlierPrice, PRICE_RISE_DAY } from '../../../../model/hetzner/price-rise.js';
import { counted } from '../../../../model/util/text.js';

/** Findings that share a rule and a remedy, so that the remedy is given once. */
export type Group = readonly [Finding, ...Finding[]];

const EXPECTED: Readonly<Record<Mode, string>> = {
  resize: 'one safe in-place resize',
  'no-op': 'a plan that changes nothing',
  kubelet: 'a plan that only reruns k3s config writers',
  routine: 'a plan that leaves servers running and volumes attached',
  add: 'one new server, with only what belongs to it',
  retire: 'the deletion of one server, with only what belongs to it',
};

const REFUSED: Readonly<Record<Mode, string>> = {
  resize: 'this is not one safe in-place resize',
  'no-op': 'this plan is not a proven no-op',
  kubelet: 'this plan is not just a rerun of k3s config writers',
  routine: 'this plan may harm a server or a volume',
  add: 'this is not just one new server',
  retire: 'this is not just the safe deletion of one server',
};

const PRICE_BASIS = `net list price of ${PRICE_RISE_DAY}, EU locations`;

/** What follows "Passed:" or "Refused:". */
export function headline({ passed, mode, findings }: Verdict): string {
  const waived = findings.filter(({ waivedBy }) => waivedBy).length;
  if (!passed) return REFUSED[mode];
  return waived > 0 ? `${EXPECTED[mode]}, apart from ${counted(waived, 'waived finding')}` : EXPECTED[mode];
}

export function groupFindings(findings: readonly Finding[]): Group[] {
  const groups = new Map<string, [Finding, ...Finding[]]>();
  for (const finding of findings) {
    const key = JSON.stringify([finding.severity, finding.rule, finding.remedy, finding.fix]);
    if (!groups.get(key)?.push(finding)) groups.set(key, [finding]);
  }
  // A finding with a fix to paste explains the others, so it comes before their advice to waive them.
  return [...groups.values()].sort(([a], [b]) => Number(b.fix !== undefined) - Number(a.fix !== undefined));
}

export function messageOf({ message, waivedBy }: Finding): string {
  return waivedBy ? `${message} (waived by ${waivedBy})` : message;
}

/** Rows of label, before and after. */
export function comparison({ before, after }: ResizeSummary): [string, string, string][] {
  const row = (label: string, show: (side: TypeSummary) => string): [string, string, string] => [
    label,
    show(before),
    show(after),
  ];
  const amount = (value: number | string | undefined, unit = ''): string =>
    value === undefined ? '?' : `${value}${unit}`;
  return [
    row('Type', ({ type }) => type),
    row('Cores', ({ cores }) => amount(cores)),
    row('Memory', ({ memoryGb }) => amount(memoryGb, ' GB')),
    row('Disk', ({ diskGb }) => amount(diskGb, ' GB')),
    row('Per month', ({ listPrice }) => amount(listPrice?.toFixed(2), ' EUR')),
  ];
}

export function diskEffect({ before, after, keepDisk }: ResizeSummary): string {
  if (keepDisk) return 'kept as it is, so you can go back to the old type';
  if (before.diskGb === undefined || after.diskGb === undefined)
    return "grows to the new type's size, which cannot be undone";
  if (after.diskGb < before.diskGb) return 'does not fit the new type';
  if (after.diskGb === before.diskGb) return `stays at ${before.diskGb} GB`;
  return `grows from ${before.diskGb} to ${after.diskGb} GB, which cannot be undone`;
}

export function priceChange({ before, after }: ResizeSummary): string {
  if (before.listPrice === undefined || after.listPrice === undefined) return 'not in the price list';
  // A plan does not say how old a server is.
  const old = earlierPrice(before.type, 'fsn1');
  const ifOld = old ? `, or ${formatChange(after.listPrice - old)} if the server still has its earlier price` : '';
  return `${formatChange(after.listPrice - before.listPrice)} EUR per month (${PRICE_BASIS})${ifOld}`;
}
