// The same resize of a lab in the `hcl` layout, with `apply` and by hand.
import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { printProgress } from '../../cli/output/print.js';
import type { TemporaryLab } from '../../demo/temporary-lab.js';
import { lengthOf, observe, observeApply, type Observed, type ObservedApply } from './runs.js';
import { median, seconds, spreadOf, type Table } from './section.js';

const BY_HAND = resolve('scripts/dev/bench/by-hand.sh');

export interface Round {
  readonly ours: ObservedApply;
  readonly theirs: Observed;
}

export function withApply(lab: TemporaryLab, type: string, indices: readonly number[]): Promise<ObservedApply> {
  printProgress(`Workers ${indices.join(', ')} to ${type}, with apply.`);
  const names = indices.map((index) => `lab-worker-${index}`);
  setWorkerType(lab, type);
  return observeApply(lab, names);
}

export async function byHand(
  lab: TemporaryLab,
  type: string,
  indices: readonly number[],
  pauseSeconds: number,
): Promise<Observed> {
  printProgress(`Workers ${indices.join(', ')} to ${type}, by hand.`);
  setWorkerType(lab, type);
  const run = await observe(lab, BY_HAND, [pauseSeconds, ...indices].map(String));
  const { typeChanges, hardPowerCuts } = run.summary;
  if (typeChanges !== indices.length || hardPowerCuts > 0) {
    throw new Error(`${BY_HAND} did not shut each node down and resize it once.`);
  }
  // Not on its clock, so that the next run does not pay for the Postgres instance that this one left starting.
  await lab.outputOf('kubectl', [
    'wait',
    'clusters/postgres',
    '--namespace=db',
    '--for=jsonpath={.status.readyInstances}=2',
  ]);
  return run;
}

/** From cordon to uncordon, as the ledger saw it: the median of the run's nodes. */
export function outOfService({ summary }: Observed): number {
  return median(Object.values(summary.cordonedMsByNode));
}

/** For each round, `apply`'s figure divided by the script's. */
export function ratiosOf(rounds: readonly Round[], figure: (run: Observed) => number): number[] {
  return rounds.map(({ ours, theirs }) => figure(ours) / figure(theirs));
}

export function tableOf(rounds: readonly Round[]): Table {
  const row = (name: string, side: keyof Round): string[] => [
    name,
    ...[outOfService, lengthOf].map((figure) =>
      spreadOf(
        rounds.map((round) => figure(round[side])),
        seconds,
      ),
    ),
  ];
  return [
    ['Way', 'A node is out of service', 'The whole run'],
    row('k3s-rescale apply', 'ours'),
    row('by hand', 'theirs'),
  ];
}

function setWorkerType({ directory }: TemporaryLab, type: string): void {
  const file = join(directory, 'terraform.tfvars');
  writeFileSync(file, readFileSync(file, 'utf8').replace(/^worker_type = .*/m, `worker_type = "${type}"`));
}
