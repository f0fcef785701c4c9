import type { Moment } from '../clients/process.js';
import type { Random } from '../random.js';
import type { CommandName } from '../record.js';

const TAKING_OUT = ['cordon', 'patchReplicas', 'evictPods', 'shutdown', 'shutdown'];
const STEPS_OF_TAKING_OUT = [
  'preflight',
  'snapshot',
  'cordon',
  'running work',
  'drain',
  'leave load balancers',
  'plan and inspect again',
  'last look',
  'shut down',
];
const STEPS_OF_RETURN = [
  'power on',
  'guest',
  'node',
  'uncordon',
  'workloads healthy',
  'state',
  'unmark',
  'unmark',
  'verdict',
];

const steps = (names: readonly string[]): string[] => names.map((name) => `step:${name}`);

const ARRIVING = [
  ...['edit', 'apply-creation', 'apply-creation'],
  ...steps(['create the new server', 'the new node joins', 'DaemonSets and volume drivers']),
];
const LEAVING = [
  ...[
    ...TAKING_OUT,
    'setRetired',
    'requestMemberRemoval',
    'moveAddress',
    'deleteNode',
    'apply-deletion',
    'apply-deletion',
  ],
  ...steps(['plan and inspect the deletion', 'drain', 'moved pods are Ready', 'last look', 'shut down']),
  ...steps(['edit, plan and inspect', 'delete the server', 'unmark', 'verdict']),
];

/** The acts that can hurt, and the steps that lead up to them. */
const CRITICAL: Partial<Record<CommandName, readonly string[]>> = {
  apply: [
    ...TAKING_OUT,
    ...['apply', 'apply', 'poweron', 'poweroff', 'uncordon', 'patchTaints'],
    ...steps([...STEPS_OF_TAKING_OUT, 'apply', 'soak', ...STEPS_OF_RETURN]),
  ],
  prepare: [...TAKING_OUT, ...steps([...STEPS_OF_TAKING_OUT, 'verdict'])],
  replace: [...ARRIVING, ...ARRIVING, ...LEAVING],
  retire: LEAVING,
  scale: [...ARRIVING, ...ARRIVING, ...LEAVING],
  finish: ['poweron', 'uncordon', ...steps(STEPS_OF_RETURN)],
  abort: ['poweron', 'uncordon', ...steps(STEPS_OF_RETURN)],
  'kubelet apply': [
    ...['cordon', 'ssh:mv', 'restartService', 'restartService', 'uncordon'],
    ...steps(['cordon', 'write', 'restart k3s', 'k3s stays up', 'uncordon', 'soak', 'unmark', 'verdict']),
  ],
  restore: ['ssh:systemctl', 'ssh:k3s', 'ssh:mv', ...steps(['start k3s', 'clean up', 'restart k3s-agent', 'verdict'])],
};

/** Any client call can be hit, but most moments are near an act that can hurt. */
export function momentIn(random: Random, command: CommandName): Moment {
  const side = random.pick(['before', 'after'] as const);
  const critical = CRITICAL[command];
  if (!critical || random.chance(0.2)) return { at: 'start', skip: random.between(0, critical ? 220 : 20), side };
  const skip = random.chance(0.6) ? 0 : random.between(1, 10);
  return { at: random.pick(critical), nth: random.chance(0.85) ? 1 : 2, skip, side };
}
