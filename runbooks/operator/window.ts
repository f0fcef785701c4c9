import { type Concern, refusal } from '../../model/consent/concern.js';
import { formatDuration } from '../../model/util/duration.js';
import type { Settings } from '../../model/settings/settings.js';
import { counted } from '../../model/util/text.js';
import { closingTime, formatInZone, type MaintenanceWindow, nextStart } from '../../model/settings/window.js';

interface WindowProblem {
  readonly message: string;
  readonly remedy: string;
}

/** Why a node that starts at `time` and takes this long may not start. Undefined if it may. */
export function windowProblem(window: MaintenanceWindow, time: number, estimateMs: number): WindowProblem | undefined {
  const start = nextStart(window, time, estimateMs);
  if (start === time) return undefined;
  const [name, estimate] = [`The maintenance window (${window.text})`, formatDuration(estimateMs)];
  if (start === undefined) {
    return {
      message: `${name} is shorter than the ${estimate} that a node is expected to take.`,
      remedy: 'Widen the window, or lower nodeEstimate.',
    };
  }
  const closes = closingTime(window, time);
  const state =
    closes === time
      ? `is closed at ${formatInZone(window, time)}`
      : `closes at ${formatInZone(window, closes)}, and a node is expected to take ${estimate}`;
  return { message: `${name} ${state}.`, remedy: `Run this again when it opens, at ${formatInZone(window, start)}.` };
}

/** What the window means for a run that would take this many nodes out, starting now. */
export function windowConcerns({ window, nodeEstimate, soak }: Settings, nodes: number, now: number): Concern[] {
  if (!window || nodes === 0) return [];
  const problem = windowProblem(window, now, nodeEstimate);
  if (problem) return [refusal('outside-window', problem.message, problem.remedy)];
  const closes = closingTime(window, now);
  const fitting = Math.floor((closes - now + soak) / (nodeEstimate + soak));
  if (!(fitting < nodes)) return [];
  const message =
    `The maintenance window closes at ${formatInZone(window, closes)}. At ${formatDuration(nodeEstimate)} each, ` +
    `${counted(fitting, 'node')} of ${nodes} would fit; the rest would be left for the next run.`;
  return [{ rule: 'short-window', severity: 'warning', message }];
}
