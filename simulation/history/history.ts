import type { FaultName } from '../../lab/faults.js';
import type { Moment } from '../clients/process.js';
import type { Command } from '../record.js';
import type { ScenarioOptions } from '../scenario.js';
import type { MeddlingName } from '../world/people.js';

export type Who = 'operator' | 'colleague' | 'pipeline';

/** A server's name, or one that is only known once the run is under way. */
export type Target = { readonly name: string } | 'in hand' | 'another' | 'the one before' | 'the new one';

export type Deed = { readonly delayMs?: number } & (
  | { readonly kind: 'kill' | 'stop' | 'lose-reply' | 'clear-faults' | 'pull' }
  | { readonly kind: 'pause'; readonly ms: number; readonly asleep: boolean }
  | { readonly kind: 'fault'; readonly fault: FaultName; readonly target: Target }
  | { readonly kind: 'meddle'; readonly meddling: MeddlingName; readonly target: Target; readonly who: Who }
  /** With a target, the command is for that node. */
  | { readonly kind: 'run'; readonly who: Who; readonly command: Command; readonly target?: Target }
);

export interface Interruption {
  readonly moment: Moment;
  readonly deeds: readonly Deed[];
}

/** One run, with what happens before it and in the middle of it. */
export interface Episode {
  readonly before: readonly Deed[];
  /** The wait between the deeds in `before` and the start of the run. */
  readonly waitMs: number;
  readonly who: Who;
  readonly command: Command;
  /** A type that is written into the checkout for the command's nodes, before the run starts. */
  readonly writes?: string;
  readonly interruptions: readonly Interruption[];
}

/** Plain data, so that parts of it can be left out. */
export interface History {
  readonly options: ScenarioOptions;
  readonly episodes: readonly Episode[];
}
