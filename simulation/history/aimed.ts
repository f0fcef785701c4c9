import type { Command } from '../record.js';
import type { ScenarioOptions } from '../scenario.js';
import type { MeddlingName } from '../world/people.js';
import type { Deed, History } from './history.js';

const [WORKER, OTHER_WORKER, CONTROL_PLANE] = ['prod-worker-0', 'prod-worker-1', 'prod-cp-2'];
const RESIZE: Command = { name: 'apply', nodes: [WORKER], to: 'cax21' };

/**
 * Written histories, by the guard's or verdict's check that each one tests. Only one seed in hundreds hits such a
 * moment.
 */
export const AIMED: Readonly<Record<string, History>> = {
  fit: stalled(RESIZE, 'step:uncordon', WORKER, ['break-runtime']),
  othersUp: stalled(RESIZE, 'step:drain', OTHER_WORKER, ['stop-server']),
  marked: stalled(RESIZE, 'step:drain', WORKER, ['remove-marker', 'remove-journal']),
  empty: stalled(RESIZE, 'step:shut down', WORKER, ['place-pod']),
  serverOff: stalled(RESIZE, 'step:apply', WORKER, ['start-server']),
  held: stalled(RESIZE, 'step:drain', WORKER, ['remove-hold'], { maintenance: true }),
  workloads: stalled(RESIZE, 'step:unmark', WORKER, ['degrade-workload']),
  noData: stalled(retire(WORKER), 'step:last look', WORKER, ['write-local-data']),
  noMember: stalled(retire(CONTROL_PLANE), 'step:last look', CONTROL_PLANE, ['reinstate-k3s'], { controlPlanes: 3 }),
  turnover: stalled(retire(WORKER), 'step:unmark', WORKER, ['push-old-state']),
};

function retire(node: string): Command {
  return { name: 'retire', nodes: [node], accept: ['delete-server'] };
}

/** The run stalls for a minute at that moment, and meanwhile somebody meddles with the node. */
function stalled(
  command: Command,
  at: string,
  name: string,
  meddlings: readonly MeddlingName[],
  options: ScenarioOptions = {},
): History {
  const deeds: Deed[] = [
    { kind: 'pause', ms: 60_000, asleep: false },
    ...meddlings.map((meddling): Deed => ({ kind: 'meddle', meddling, target: { name }, who: 'operator' })),
  ];
  return {
    options,
    episodes: [{ before: [], waitMs: 0, who: 'operator', command, interruptions: [{ moment: { at }, deeds }] }],
  };
}
