import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseDocument } from 'yaml';
import { askLab } from '../../../lab/control.js';
import { HOUR, MINUTE, SECOND } from '../../../model/util/duration.js';
import { SETTINGS_FILE } from '../../../model/settings/settings.js';
import { printProgress } from '../../cli/output/print.js';
import { withLab } from '../../demo/temporary-lab.js';
import { lengthOf, observeApply, requestsIn } from './runs.js';
import { seconds, type SectionResult } from './section.js';

const REQUESTS_AN_HOUR = 3600;
const REAL_PACE = { shutdownMs: 20 * SECOND, changeTypeMs: 2 * MINUTE };
const SMALL_PACE = { shutdownMs: 3 * SECOND, changeTypeMs: 3 * SECOND };
/** The real provider's default, which the stand-in follows only when it is told to. */
const PROVIDER_POLLING = { provider: { hcloud: { poll_interval: '500ms' } } };

/** Hetzner requests during one resize that takes minutes, with the default timeouts. */
export async function benchBudget(_scratch: string, small: boolean): Promise<SectionResult> {
  const run = await withLab({}, { onProgress: printProgress }, async (lab) => {
    useDefaultTimeouts(join(lab.directory, SETTINGS_FILE));
    writeFileSync(join(lab.directory, 'cdktf.out/stacks/lab/override.tf.json'), JSON.stringify(PROVIDER_POLLING));
    await askLab(lab.directory, 'slowDown', small ? SMALL_PACE : REAL_PACE);
    printProgress('Resizing one node slowly.');
    return observeApply(lab, ['worker-nbg1/0'], ['--to=cax21']);
  });
  const [turn = run] = run.turns;
  const inTurn = requestsIn(run, turn);
  // All that the two waiting steps ask, though some of it is not repeated.
  const ours = run.steps
    .filter(({ name }) => name === 'shut down' || name === 'power on')
    .flatMap((step) => requestsIn(run, step).filter((request) => request.startsWith('GET')));
  const providers = inTurn.filter((request) => /^GET (\/v1)?\/actions/.test(request));
  const hourly = (requests: number, ms = lengthOf(turn)): number => (requests / ms) * HOUR;
  const row = (name: string, requests: number, ms = lengthOf(turn)): string[] => [
    name,
    String(requests),
    seconds(ms),
    hourly(requests, ms).toFixed(0),
  ];
  const polls = ours.length + providers.length;
  return {
    measurements: [
      ['Requests', 'Count', 'In', 'Per hour'],
      row('our polls', ours.length),
      row("the provider's polls", providers.length),
      row("all of one node's turn", inTurn.length),
      row('all of the run', run.summary.hetznerCalls, lengthOf(run)),
    ],
    targets: [
      { name: 'polling / hourly budget', ratio: hourly(polls) / REQUESTS_AN_HOUR, bound: 'at most', limit: 0.25 },
    ],
  };
}

function useDefaultTimeouts(file: string): void {
  const settings = parseDocument(readFileSync(file, 'utf8'));
  settings.delete('timeouts');
  writeFileSync(file, settings.toString());
}
