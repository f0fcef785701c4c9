// Mishaps that matter only at one point of a run, where blind chance would seldom put them.
import type { CommandName } from '../record.js';
import type { MeddlingName } from '../world/people.js';
import type { Palette } from './deeds.js';
import type { Deed, Interruption, Target } from './history.js';

interface Ambush {
  readonly commands: readonly CommandName[];
  readonly moments: readonly string[];
  readonly deeds: (palette: Palette) => Deed[];
}

type Choice = readonly [Target, ...MeddlingName[]];

/** Pauses the run briefly, so that the meddling is visible at the run's next read. */
function meddlings(...choices: Choice[]): Ambush['deeds'] {
  return ({ random, people }) => {
    const [target, ...names] = random.pick(choices);
    return [
      { kind: 'pause', ms: random.seconds(2, 14), asleep: false },
      ...names.map((meddling): Deed => ({ kind: 'meddle', meddling, target, who: random.pick(people) })),
    ];
  };
}

const AMBUSHES: readonly Ambush[] = [
  {
    commands: ['apply', 'prepare'],
    moments: ['step:drain', 'step:last look', 'step:shut down', 'step:shut down'],
    deeds: meddlings(
      ['in hand', 'uncordon'],
      ['in hand', 'remove-marker', 'remove-journal'],
      ['in hand', 'place-pod'],
      ['in hand', 'delete-lease'],
      ['in hand', 'delete-node'],
      ['another', 'remove-hold'],
      ['another', 'stop-server'],
    ),
  },
  {
    commands: ['apply', 'prepare'],
    moments: ['step:cordon'],
    deeds: meddlings(['another', 'stop-k3s']),
  },
  {
    commands: ['apply'],
    moments: ['step:apply'],
    deeds: meddlings(['in hand', 'start-server'], ['in hand', 'start-server'], ['in hand', 'deploy']),
  },
  {
    commands: ['apply'],
    moments: ['step:apply'],
    deeds: (palette) => [
      { kind: 'kill' },
      ...meddlings(['in hand', 'delete-node'], ['in hand', 'delete-node', 'remove-journal'])(palette),
    ],
  },
  {
    commands: ['apply'],
    moments: ['apply'],
    deeds: ({ random }) => [
      { kind: 'meddle', meddling: 'slow-apply', target: 'in hand', who: 'operator' },
      { kind: 'kill', delayMs: random.seconds(1, 5) },
    ],
  },
  {
    commands: ['apply', 'prepare', 'kubelet apply'],
    moments: ['cordon', 'evictPods', 'shutdown', 'shutdown', 'apply', 'restartService'],
    deeds: ({ random }) => [
      { kind: 'pause', ms: random.seconds(60, 400), asleep: random.chance(0.5) },
      random.chance(0.6)
        ? { kind: 'run', who: 'colleague', command: { name: 'abort' }, target: 'in hand', delayMs: 1000 }
        : { kind: 'run', who: 'colleague', command: { name: 'kubelet apply' }, target: 'another', delayMs: 1000 },
    ],
  },
  {
    commands: ['apply', 'prepare', 'kubelet apply'],
    moments: ['cordon'],
    deeds: ({ random }) => [
      { kind: 'pause', ms: random.seconds(30, 50), asleep: random.chance(0.5) },
      { kind: 'run', who: 'colleague', command: { name: 'kubelet apply' }, target: 'another', delayMs: 1000 },
    ],
  },
  {
    commands: ['apply'],
    moments: ['shutdown', 'apply'],
    deeds: ({ random }) => [
      { kind: 'pause', ms: random.seconds(30, 120), asleep: random.chance(0.5) },
      {
        kind: 'meddle',
        meddling: random.pick(['uncordon', 'start-server']),
        target: 'in hand',
        who: 'operator',
        delayMs: 1000,
      },
    ],
  },
  {
    commands: ['apply', 'finish', 'abort', 'kubelet apply'],
    moments: ['step:unmark', 'step:unmark', 'step:unmark'],
    deeds: meddlings(
      ['another', 'stop-k3s'],
      ['another', 'break-runtime'],
      ['in hand', 'degrade-workload'],
      ['in hand', 'drift-elsewhere'],
      ['in hand', 'push-old-state'],
    ),
  },
  {
    commands: ['apply'],
    moments: ['step:workloads healthy'],
    deeds: meddlings(['in hand', 'resize-in-console'], ['another', 'resize-in-console']),
  },
  {
    commands: ['prepare'],
    moments: ['step:verdict', 'step:verdict'],
    deeds: meddlings(['in hand', 'start-server'], ['in hand', 'remove-marker', 'remove-journal']),
  },
  {
    commands: ['apply', 'kubelet apply'],
    moments: ['step:soak'],
    deeds: meddlings(['in hand', 'degrade-workload'], ['in hand', 'stop-k3s']),
  },
  {
    commands: ['replace', 'retire', 'scale'],
    moments: [
      'step:drain',
      'step:last look',
      'step:shut down',
      'step:edit, plan and inspect',
      'step:delete the server',
    ],
    deeds: meddlings(
      ['in hand', 'write-local-data'],
      ['in hand', 'reinstate-k3s'],
      ['in hand', 'start-server'],
      ['in hand', 'uncordon'],
      ['in hand', 'delete-lease'],
      ['in hand', 'degrade-workload'],
      ['the new one', 'stop-server'],
      ['another', 'stop-k3s'],
    ),
  },
  {
    commands: ['replace', 'retire', 'scale'],
    moments: ['apply-creation', 'apply-deletion'],
    deeds: ({ random }) => [
      { kind: 'meddle', meddling: random.pick(['slow-apply', 'kill-next-apply']), target: 'in hand', who: 'operator' },
      random.chance(0.7) ? { kind: 'kill', delayMs: random.seconds(1, 5) } : { kind: 'lose-reply' },
    ],
  },
  {
    commands: ['replace', 'retire', 'scale'],
    moments: ['apply-creation', 'requestMemberRemoval', 'shutdown', 'deleteNode', 'apply-deletion'],
    deeds: ({ random }) => [
      { kind: 'pause', ms: random.seconds(60, 400), asleep: random.chance(0.5) },
      { kind: 'run', who: 'colleague', command: { name: 'abort' }, target: 'in hand', delayMs: 1000 },
    ],
  },
];

export function ambush(palette: Palette, command: CommandName): Interruption | undefined {
  const { random } = palette;
  const fitting = AMBUSHES.filter(({ commands }) => commands.includes(command));
  if (fitting.length === 0) return undefined;
  // An ambush is picked more often if it lists more moments, up to three. Listing a moment again adds weight.
  const { moments, deeds } = random.pick(fitting.flatMap((each) => each.moments.slice(0, 3).map(() => each)));
  return { moment: { at: random.pick(moments) }, deeds: deeds(palette) };
}
