import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { printProgress } from '../../cli/output/print.js';
import { type TemporaryLab, withLab } from '../../demo/temporary-lab.js';
import { lengthOf, observe, observeApply, type Observed } from './runs.js';
import { mean, median, seconds, type SectionResult, sum } from './section.js';

const BY_HAND = resolve('scripts/dev/bench/by-hand.sh');

/** `apply` against the same job done by hand, on one lab. Each side gets every worker once, and goes first once. */
export async function benchResize(_scratch: string, small: boolean): Promise<SectionResult> {
  const perRun = small ? 1 : 4;
  const even = Array.from({ length: perRun }, (_, index) => 2 * index);
  const odd = even.map((index) => index + 1);
  // Two workers could not both be spared: the third keeps a place for Postgres.
  const workers = Math.max(3, 2 * perRun);
  const [ours, theirs] = await withLab({ layout: 'hcl', workers }, { onProgress: printProgress }, async (lab) => {
    const first = [await withApply(lab, 'cax21', even), await byHand(lab, 'cax21', odd)] as const;
    const second = [await byHand(lab, 'cax31', even), await withApply(lab, 'cax31', odd)] as const;
    return [figuresOf([first[0], second[1]]), figuresOf([first[1], second[0]])];
  });
  return {
    measurements: [
      ['Way', 'Out of service, median', 'Range', `Run of ${perRun} nodes`, 'Hard power cuts'],
      ['k3s-rescale apply', ...ours.cells],
      ['by hand', ...theirs.cells],
    ],
    targets: [
      { name: 'out of service, apply / by hand', ratio: ours.outMs / theirs.outMs, bound: 'at most', limit: 1.2 },
      { name: 'whole run, apply / by hand', ratio: ours.runMs / theirs.runMs, bound: 'at most', limit: 1.5 },
    ],
  };
}

function withApply(lab: TemporaryLab, type: string, indices: readonly number[]): Promise<Observed> {
  printProgress(`Workers ${indices.join(', ')} to ${type}, with apply.`);
  const names = indices.map((index) => `lab-worker-${index}`);
  setWorkerType(lab, type);
  return observeApply(lab, names);
}

async function byHand(lab: TemporaryLab, type: string, indices: readonly number[]): Promise<Observed> {
  printProgress(`Workers ${indices.join(', ')} to ${type}, by hand.`);
  setWorkerType(lab, type);
  const run = await observe(lab, BY_HAND, indices.map(String));
  if (run.summary.typeChanges !== indices.length) throw new Error(`${BY_HAND} did not resize each node once.`);
  // Not on its clock, so that the next run does not pay for the Postgres instance that this one left starting.
  await lab.outputOf('kubectl', [
    'wait',
    'clusters/postgres',
    '--namespace=db',
    '--for=jsonpath={.status.readyInstances}=2',
  ]);
  return run;
}

function setWorkerType({ directory }: TemporaryLab, type: string): void {
  const file = join(directory, 'terraform.tfvars');
  writeFileSync(file, readFileSync(file, 'utf8').replace(/^worker_type = .*/m, `worker_type = "${type}"`));
}

function figuresOf(runs: readonly Observed[]): { outMs: number; runMs: number; cells: string[] } {
  const out = runs.flatMap(({ summary }) => Object.values(summary.cordonedMsByNode));
  const [outMs, runMs] = [median(out), mean(runs.map(lengthOf))];
  const range = `${seconds(Math.min(...out))} to ${seconds(Math.max(...out))}`;
  const cuts = sum(runs.map(({ summary }) => summary.hardPowerCuts));
  return { outMs, runMs, cells: [seconds(outMs), range, seconds(runMs), String(cuts)] };
}
