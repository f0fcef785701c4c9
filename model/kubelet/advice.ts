import { type Concern, refusal } from '../consent/concern.js';
import type { Configz } from '../kube/objects.js';
import { parseQuantity } from '../util/quantity.js';
import { type Figures, thresholdOf } from './allocatable.js';
import { entriesOf, idOf, isSame, isSwitchedOff, RESERVATIONS, SETTINGS, valueAt, type Values } from './values.js';

/** Warns about what a change would lose, and about settings that would have no effect. None of it stops a kubelet. */
export function advise(now: Values, after: Values, capacity?: Figures): Concern[] {
  return [
    ...lostKeys(now, after),
    ...loweredReservations(now, after),
    ...abruptEviction(after),
    ...softBelowHard(after, capacity),
    ...idleKeys(after),
  ];
}

/** For a list that is judged with no cluster, and may be meant for kube-hetzner. */
export function adviseForKubeHetzner(values: Values): Concern[] {
  const memory = valueAt(values, 'kubeReserved', 'memory');
  if (memory === undefined || (parseQuantity(memory) ?? Infinity) >= 1500 * 2 ** 20) return [];
  return [
    warning(
      'reservation-lowered',
      `As kube-hetzner's global list (2.17.2 to 2.21), this lowers a control plane's kube-reserved memory from 1500Mi to ${memory}. In other releases the pools' own reservations override it.`,
      "Give control planes their own figure in k3s_control_plane_kubelet_args, or in the pool's kubelet_args.",
    ),
  ];
}

/** A kubelet that pins cores or memory treats the reservations differently. */
export function managerConcerns(wanted: Values, now: Values, after: Values, configz: Configz): Concern[] {
  const { reservedSystemCPUs, cpuManagerPolicy, memoryManagerPolicy } = configz;
  if (reservedSystemCPUs && RESERVATIONS.some((setting) => valueAt(wanted, setting, 'cpu') !== undefined)) {
    const message = 'Its kubelet has reserved-cpus, which takes the place of the cpu in both reservations.';
    return [refusal('overridden', message, 'Leave this node out, or take reserved-cpus off it.')];
  }
  return Object.entries({ cpu: cpuManagerPolicy, memory: memoryManagerPolicy })
    .filter(([, policy]) => policy?.toLowerCase() === 'static')
    .filter(([key]) =>
      RESERVATIONS.some((setting) => !isSame(setting, valueAt(now, setting, key), valueAt(after, setting, key))),
    )
    .map(([key]) =>
      warning(
        'static-policy',
        `Its kubelet has a static ${key} manager, and may refuse to start once less or more ${key} is reserved.`,
        `If it is rolled back for that, drain it and delete its ${key}_manager_state.`,
      ),
    );
}

function lostKeys(now: Values, after: Values): Concern[] {
  return [...now.values()]
    .filter((entry) => !after.has(idOf(entry)))
    .map((entry) =>
      warning(
        'setting-lost',
        `${idOf(entry)} is ${entry.value} now (${entry.source}), and would be dropped.`,
        `To keep it, name it in ${SETTINGS[entry.setting].flag} too.`,
      ),
    );
}

function loweredReservations(now: Values, after: Values): Concern[] {
  return RESERVATIONS.flatMap((setting) => entriesOf(now, setting)).flatMap((entry) => {
    const next = after.get(idOf(entry))?.value;
    if (next === undefined || (parseQuantity(next) ?? Infinity) >= (parseQuantity(entry.value) ?? 0)) return [];
    const message = `${idOf(entry)} would be lowered from ${entry.value} to ${next}.`;
    return warning(
      'reservation-lowered',
      message,
      "If that is not intended, give this node's pool its own reservation.",
    );
  });
}

function abruptEviction(values: Values): Concern[] {
  const hasSoft = entriesOf(values, 'evictionSoft').some(({ value }) => !isSwitchedOff(value));
  if (!hasSoft || Number(valueAt(values, 'evictionMaxPodGracePeriod') ?? 0) !== 0) return [];
  return [
    warning(
      'no-pod-grace-period',
      'A soft threshold evicts pods with no grace period while eviction-max-pod-grace-period is 0.',
      'Set it (evictionMaxPodGracePeriod) to the seconds that they need to stop, such as 60.',
    ),
  ];
}

function softBelowHard(values: Values, capacity: Figures | undefined): Concern[] {
  return entriesOf(values, 'evictionSoft').flatMap(({ key, value }) => {
    const hard = valueAt(values, 'evictionHard', key);
    if (hard === undefined || isSwitchedOff(value)) return [];
    const known = { 'memory.available': capacity?.memory, 'nodefs.available': capacity?.['ephemeral-storage'] }[key];
    const total = known ?? (hard.endsWith('%') === value.endsWith('%') ? 2 ** 40 : undefined);
    if (total === undefined || thresholdOf(value, total) > thresholdOf(hard, total)) return [];
    const message = `The soft threshold ${key}<${value} never acts, because the hard one, ${hard}, is reached first.`;
    return warning('pointless-setting', message, 'Raise it above the hard one.');
  });
}

function idleKeys(values: Values): Concern[] {
  return entriesOf(values, 'evictionSoftGracePeriod')
    .filter(({ key }) => valueAt(values, 'evictionSoft', key) === undefined)
    .map(({ key }) =>
      warning('pointless-setting', `${key} has a grace period but no soft threshold.`, 'Add one, or take it out.'),
    );
}

function warning(rule: string, message: string, remedy: string): Concern {
  return { rule, severity: 'warning', message, remedy };
}
