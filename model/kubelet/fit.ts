import { type Concern, refusal } from '../consent/concern.js';
import { formatBytes } from '../util/quantity.js';
import { formatFigure, thresholdOf } from './allocatable.js';
import type { Load } from './load.js';
import type { Outlook } from './outlook.js';
import { idOf, isSame, RESOURCES } from './values.js';

/** Whether what runs on a node still fits. A change that takes nothing away is never refused. */
export function fitConcerns(outlook: Outlook, load: Load): Concern[] {
  return [...requestConcerns(outlook, load), ...memoryConcerns(outlook, load), ...thresholdConcerns(outlook, load)];
}

/** A kubelet that starts admits its pods again, and stops those that no longer fit. */
function requestConcerns({ allocatable: { now, after } }: Outlook, { requested }: Load): Concern[] {
  return RESOURCES.filter((name) => after[name] < now[name] && requested[name] > after[name]).map((name) =>
    refusal(
      'pods-do-not-fit',
      `Its pods request ${formatFigure(name, requested[name])} of ${name} and ${formatFigure(name, after[name])} would be allocatable, so the kubelet would end some of them.`,
      'Resize the node, move pods off it, or reserve less.',
      name === 'memory' ? 'tight-memory' : undefined,
    ),
  );
}

/**
 * Compares the whole node's use with what is allocatable to pods. That errs on the safe side, by about the
 * reservations.
 */
function memoryConcerns({ capacity, allocatable: { now, after } }: Outlook, { memoryInUse }: Load): Concern[] {
  if (after.memory >= now.memory) return [];
  if (memoryInUse === undefined) {
    const message = 'Its kubelet does not say how much memory is in use, so it is not known whether that fits.';
    return [refusal('node-too-small', message, 'Try again in a minute.', 'tight-memory')];
  }
  if (memoryInUse <= after.memory) return [];
  const share = Math.round((100 * memoryInUse) / capacity.memory);
  return [
    refusal(
      'node-too-small',
      `${formatFigure('memory', memoryInUse)} of its ${formatFigure('memory', capacity.memory)} of memory is in use (${share}%), more than the ${formatFigure('memory', after.memory)} that would be allocatable.`,
      'Resize it first ("k3s-rescale apply --to TYPE"), or reserve less.',
      'tight-memory',
    ),
  ];
}

function thresholdConcerns({ capacity, now, after }: Outlook, { memoryInUse, diskFree }: Load): Concern[] {
  const memoryFree = memoryInUse === undefined ? undefined : capacity.memory - memoryInUse;
  return [...after.values()].flatMap((entry) => {
    const { setting, key, value } = entry;
    if (setting !== 'evictionHard' && setting !== 'evictionSoft') return [];
    const isMemory = key === 'memory.available';
    if (!isMemory && !/^(node|image)fs\.available$/.test(key)) return [];
    const [free, total] = isMemory ? [memoryFree, capacity.memory] : [diskFree, capacity['ephemeral-storage']];
    const current = now.get(idOf(entry))?.value;
    const threshold = thresholdOf(value, total);
    if (free === undefined || free >= threshold) return [];
    if (isSame(setting, value, current) || threshold < thresholdOf(current, total)) return [];
    return refusal(
      'evicts-at-once',
      `It has ${formatBytes(free)} of ${isMemory ? 'memory' : 'disk'} free, which is already below ${idOf(entry)} of ${value}, so the kubelet would begin to evict.`,
      `Free some ${isMemory ? 'memory' : 'disk'} or resize it first, or lower the threshold.`,
      isMemory ? 'tight-memory' : 'low-disk',
    );
  });
}
