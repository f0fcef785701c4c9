import { askLab } from '../../../lab/control.js';
import { SECOND } from '../../../model/util/duration.js';
import { printProgress } from '../../cli/output/print.js';
import { withLab } from '../../demo/temporary-lab.js';
import { lengthOf, observeApply, type ObservedApply } from './runs.js';
import { seconds, type SectionResult } from './section.js';

const WAVE = 4;

/** The same pool on one lab, in waves and then one node at a time. */
export function benchWaves(_scratch: string, small: boolean): Promise<SectionResult> {
  const workers = small ? 4 : 16;
  return withLab({ workers }, { onProgress: printProgress }, async (lab) => {
    await askLab(lab.directory, 'slowDown', { shutdownMs: 0, changeTypeMs: (small ? 1 : 10) * SECOND });
    const names = Array.from({ length: workers }, (_, key) => `worker-nbg1/${key}`);
    printProgress(`Resizing ${workers} workers in waves.`);
    const waves = await observeApply(lab, names, ['--to=cax21'], WAVE);
    printProgress('Resizing them one at a time.');
    const single = await observeApply(lab, names, ['--to=cax31']);
    const row = (name: string, run: ObservedApply): string[] => [
      name,
      seconds(lengthOf(run)),
      String(run.summary.maxNodesOut),
      String(run.summary.evictions),
    ];
    return {
      tables: [
        [
          ['Way', `Run of ${workers} workers`, 'Most nodes out', 'Evictions'],
          row('one at a time', single),
          row(`waves of ${WAVE}`, waves),
        ],
      ],
      targets: [
        { name: 'waves / one at a time', ratios: [lengthOf(waves) / lengthOf(single)], bound: 'at most', limit: 0.4 },
      ],
    };
  });
}
