// The stress test: resizes on the lab, with random faults and kills.
// npm run stress [-- --resizes 100 --seed 1 --labs 2]
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import fc from 'fast-check';
import type { FaultName } from '../../../lab/faults.js';
import { formatDuration } from '../../../model/util/duration.js';
import { mapInParallel } from '../../../model/util/parallel.js';
import { printProgress, printResult } from '../../cli/output/print.js';
import { type TemporaryLab, withLab } from '../../demo/temporary-lab.js';
import { playRound, type Round, type RoundResult } from './round.js';

/** A disk can grow only so often, so each lab serves a few rounds. Every third lab has three control planes. */
const ROUNDS_PER_LAB = 10;

const FAULTS: FaultName[] = [
  'out-of-stock',
  'change-refused',
  'change-fails',
  'stays-off',
  'rate-limited',
  'api-flaky',
  'shutdown-ignored',
  'never-boots',
  'disk-not-grown',
  'partition-not-grown',
  'filesystem-not-grown',
  'filesystem-stuck',
  'snapshot-corrupt',
  'ssh-drops',
  'stale-capacity',
  'blocked-drain',
  'volume-stuck',
];

/** The steps of a resize that goes well. Their names are public. */
const STEPS = (
  'preflight, edit cluster.yaml, plan and inspect, snapshot, use another control plane, cordon, database switchover, ' +
  'drain, volumes detached, plan and inspect again, last look, shut down, apply, power on, addresses and volumes, guest, ' +
  'disk, control plane, node, uncordon, instance-type label, workloads healthy, kubelet heartbeat, state, record, unmark'
).split(', ');

const evenly = <T>(values: readonly T[]): fc.Arbitrary<T> => fc.constantFrom(...values);
const kill = fc.record({
  step: evenly(STEPS),
  afterMs: evenly([0, 10, 50, 150, 400]),
  signal: evenly<NodeJS.Signals>(['SIGKILL', 'SIGKILL', 'SIGKILL', 'SIGTERM']),
});
const none = fc.constant(undefined);
const attempt = fc.oneof(
  fc.record({ fault: evenly(FAULTS), kill: none }),
  fc.record({ fault: none, kill }),
  fc.record({ fault: evenly(FAULTS), kill }),
);
const round: fc.Arbitrary<Round> = fc.record({
  server: evenly(Array.from({ length: 12 }, (_, index) => index / 12)),
  growsDisk: evenly([true, true, false]),
  attempts: fc.array(attempt, { minLength: 1, maxLength: 2 }),
});

const { values } = parseArgs({
  options: {
    resizes: { type: 'string', default: '100' },
    seed: { type: 'string', default: '1' },
    labs: { type: 'string', default: '2' },
  },
});
const rounds = fc.sample(fc.noBias(round), { numRuns: Number(values.resizes), seed: Number(values.seed) });
const batches = Array.from({ length: Math.ceil(rounds.length / ROUNDS_PER_LAB) }, (_, index) => index);
const results = (await mapInParallel(batches, Number(values.labs), playBatch)).flat();
const failed = results.filter(({ broken }) => broken.length > 0);
const total = (figure: 'kills' | 'failedRuns'): number => results.reduce((sum, result) => sum + result[figure], 0);
printResult(
  `Seed ${values.seed}: ${results.length} resizes, ${total('kills')} runs killed, ${total('failedRuns')} stopped by a fault or a signal, ` +
    `${failed.length} with a broken invariant, in ${formatDuration(performance.now())}.`,
);
process.exitCode = failed.length > 0 ? 1 : 0;

function playBatch(batch: number): Promise<RoundResult[]> {
  return withLab({ controlPlanes: batch % 3 === 2 ? 3 : 1 }, {}, async (lab) => {
    const checkouts = [lab.directory, secondCheckout(lab)];
    const played: RoundResult[] = [];
    for (const [offset, next] of rounds.slice(batch * ROUNDS_PER_LAB, (batch + 1) * ROUNDS_PER_LAB).entries()) {
      const number = batch * ROUNDS_PER_LAB + offset + 1;
      const result = await playRound(lab, checkouts, next);
      played.push(result);
      const ordeal = next.attempts.map(({ fault, kill }) =>
        [fault, kill && `${kill.signal} at ${kill.step}`].filter(Boolean).join(' + '),
      );
      printProgress(`${number} ${result.node}: ${ordeal.join(', then ')}: ${result.broken.join('; ') || 'ok'}`);
      if (result.broken.length === 0) continue;
      const log = join(tmpdir(), `k3s-rescale-stress-${values.seed}-${number}.log`);
      writeFileSync(log, result.log, { mode: 0o600 });
      printProgress(`  Its output is in ${log}. This lab's other rounds are left out.`);
      break;
    }
    return played;
  });
}

function secondCheckout({ directory }: TemporaryLab): string {
  const checkout = `${directory}-2`;
  mkdirSync(checkout);
  for (const file of ['cluster.yaml', 'rescale.yaml', 'cdktf.json'])
    cpSync(join(directory, file), join(checkout, file));
  for (const shared of ['.lab', 'terraform.lab.tfstate']) symlinkSync(join(directory, shared), join(checkout, shared));
  return checkout;
}
