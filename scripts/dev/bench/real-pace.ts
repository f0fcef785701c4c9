import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseDocument } from 'yaml';
import { askLab } from '../../../lab/control.js';
import { HOUR, MINUTE, SECOND } from '../../../model/util/duration.js';
import { SETTINGS_FILE } from '../../../model/settings/settings.js';
import { printProgress } from '../../cli/output/print.js';
import { type TemporaryLab, withLab } from '../../demo/temporary-lab.js';
import { lengthOf, type ObservedApply, requestsIn } from './runs.js';
import { median, type SectionResult, seconds, type Table } from './section.js';
import { byHand, outOfService, ratiosOf, type Round, tableOf, withApply } from './two-ways.js';

const REQUESTS_PER_HOUR = 3600;
const REAL_PACE = { shutdownMs: 20 * SECOND, changeTypeMs: 2 * MINUTE, bootMs: 30 * SECOND };
const SMALL_PACE = { shutdownMs: 3 * SECOND, changeTypeMs: 3 * SECOND, bootMs: 3 * SECOND };
/** The real provider's default, which the stand-in follows only when it is told to. */
const PROVIDER_POLLING = { provider: { hcloud: { poll_interval: '500ms' } } };
const PAUSE_SECONDS = 1;

/** What a user would see: the default timeouts, and servers that take minutes. Each side has its own lab, and both run at once. */
export async function benchRealPace(_scratch: string, small: boolean): Promise<SectionResult> {
  const rounds: Round[] = [];
  await withSlowLab(small, (forApply) =>
    withSlowLab(small, async (forScript) => {
      for (const index of small ? [0] : [0, 1, 2]) {
        const [ours, theirs] = await Promise.all([
          withApply(forApply, 'cax21', [index]),
          byHand(forScript, 'cax21', [index], PAUSE_SECONDS),
        ]);
        rounds.push({ ours, theirs });
      }
    }),
  );
  const counts = rounds.map(({ ours }) => requestsOf(ours));
  const polling = counts.map(({ ourPolls, providersPolls }) => hourly(ourPolls) + hourly(providersPolls));
  return {
    tables: [tableOf(rounds), tableOfRequests(counts)],
    targets: [
      { name: 'out of service, apply / by hand', ratios: ratiosOf(rounds, outOfService), bound: 'at most', limit: 1.1 },
      { name: 'whole run, apply / by hand', ratios: ratiosOf(rounds, lengthOf), bound: 'at most', limit: 1.2 },
      {
        name: 'polling / hourly budget',
        ratios: polling.map((rate) => rate / REQUESTS_PER_HOUR),
        bound: 'at most',
        limit: 0.25,
      },
    ],
  };
}

function withSlowLab(small: boolean, work: (lab: TemporaryLab) => Promise<void>): Promise<void> {
  return withLab({ layout: 'hcl' }, { onProgress: printProgress }, async (lab) => {
    const file = join(lab.directory, SETTINGS_FILE);
    const settings = parseDocument(readFileSync(file, 'utf8'));
    settings.delete('timeouts');
    writeFileSync(file, settings.toString());
    writeFileSync(join(lab.directory, 'override.tf.json'), JSON.stringify(PROVIDER_POLLING));
    await askLab(lab.directory, 'slowDown', small ? SMALL_PACE : REAL_PACE);
    await work(lab);
  });
}

interface Count {
  readonly requests: number;
  readonly ms: number;
}

const KINDS = {
  ourPolls: 'our polls',
  providersPolls: "the provider's polls",
  turn: "all of one node's turn",
  run: 'all of the run',
};
type Counts = Record<keyof typeof KINDS, Count>;

function requestsOf(run: ObservedApply): Counts {
  const [turn = run] = run.turns;
  const inTurn = requestsIn(run, turn);
  const perTurn = ({ length }: readonly string[]): Count => ({ requests: length, ms: lengthOf(turn) });
  // All that the two waiting steps ask, though some of it is not repeated.
  const waits = run.steps.filter(({ name }) => name === 'shut down' || name === 'power on');
  return {
    ourPolls: perTurn(waits.flatMap((step) => requestsIn(run, step).filter((request) => request.startsWith('GET')))),
    providersPolls: perTurn(inTurn.filter((request) => /^GET (\/v1)?\/actions/.test(request))),
    turn: perTurn(inTurn),
    run: { requests: run.summary.hetznerCalls, ms: lengthOf(run) },
  };
}

function hourly({ requests, ms }: Count): number {
  return (requests / ms) * HOUR;
}

function tableOfRequests(rounds: readonly Counts[]): Table {
  const rows = Object.entries(KINDS).map(([kind, name]) => {
    const of = (figure: (count: Count) => number): number =>
      median(rounds.map((round) => figure(round[kind as keyof Counts])));
    return [name, String(of(({ requests }) => requests)), seconds(of(({ ms }) => ms)), of(hourly).toFixed(0)];
  });
  return [['Requests to Hetzner', 'Count', 'In', 'Per hour'], ...rows];
}
