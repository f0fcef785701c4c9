import { FAULT_NAMES } from '../../lab/faults.js';
import type { Random } from '../random.js';
import type { Command } from '../record.js';
import type { MeddlingName } from '../world/people.js';
import type { Deed, Target, Who } from './history.js';

/** These meddlings matter only in histories that add or remove servers. */
const TURNOVER_WEIGHTS = {
  'write-local-data': 3,
  'reinstate-k3s': 1,
  'reach-quota': 2,
  'sell-out': 2,
  'block-next-join': 2,
  'kill-next-apply': 3,
  'add-to-configuration': 1,
  'drop-from-configuration': 1,
} satisfies Partial<Record<MeddlingName, number>>;

const MEDDLING_WEIGHTS: Readonly<Record<Exclude<MeddlingName, keyof typeof TURNOVER_WEIGHTS>, number>> = {
  cordon: 2,
  uncordon: 4,
  'remove-marker': 3,
  'remove-journal': 3,
  'delete-node': 4,
  'delete-lease': 3,
  'degrade-workload': 3,
  'place-pod': 2,
  'edit-type': 2,
  'edit-kubelet': 1,
  'break-configuration': 3,
  'push-old-state': 1,
  'drift-elsewhere': 1,
  deploy: 3,
  'slow-apply': 1,
  'stop-server': 3,
  'start-server': 2,
  'resize-in-console': 1,
  'stop-k3s': 2,
  'break-runtime': 1,
  'api-outage': 3,
  'remove-hold': 1,
  'kured-reboot': 2,
  upgrade: 1,
};

/** What the deeds of one history are chosen from. */
export interface Palette {
  readonly random: Random;
  readonly people: readonly Who[];
  /** A command that somebody might run in the middle of another's. */
  readonly rival: () => Command;
  readonly hasTurnover?: boolean;
}

export function faultOn(random: Random, target: Target): Deed {
  return { kind: 'fault', fault: random.pick(FAULT_NAMES), target };
}

export function meddling({ random, people, hasTurnover }: Palette): Deed {
  const target = random.weighted({ 'in hand': 6, another: 3, 'the one before': 1, 'the new one': hasTurnover ? 4 : 0 });
  const name =
    hasTurnover && random.chance(0.3) ? random.weighted(TURNOVER_WEIGHTS) : random.weighted(MEDDLING_WEIGHTS);
  return { kind: 'meddle', meddling: name, target, who: random.pick(people) };
}

/** Picks the deeds that disturb a run at one moment. */
export function mishap(palette: Palette): Deed[] {
  const { random } = palette;
  const meanwhile = (longestMs: number): Deed[] =>
    Array.from({ length: random.between(0, 2) }, () => ({
      ...(random.chance(0.5) ? rivalRun(palette) : meddling(palette)),
      delayMs: random.between(1, longestMs),
    }));
  switch (random.weighted({ kill: 6, stop: 3, pause: 6, reply: 1, meddling: 6, fault: 2, rival: 1 })) {
    case 'kill':
      return [{ kind: 'kill' }];
    case 'stop':
      return [{ kind: 'stop' }];
    case 'pause': {
      const ms = random.chance(0.3) ? random.seconds(10, 60) : random.seconds(120, 400);
      return [{ kind: 'pause', ms, asleep: random.chance(0.5) }, ...meanwhile(Math.floor(ms / 2))];
    }
    case 'reply':
      return [{ kind: 'lose-reply' }];
    case 'meddling':
      return random.chance(0.75) ? [meddling(palette)] : [meddling(palette), meddling(palette)];
    case 'fault':
      return [
        faultOn(random, random.weighted({ 'in hand': 8, another: 2, 'the new one': palette.hasTurnover ? 6 : 0 })),
      ];
    case 'rival':
      return [rivalRun(palette)];
  }
}

function rivalRun({ random, people, rival }: Palette): Deed {
  const who = random.pick(people.length > 1 ? people.slice(1) : people);
  return random.chance(0.5)
    ? { kind: 'run', who, command: { name: 'abort' }, target: 'in hand' }
    : { kind: 'run', who, command: rival() };
}
