import { Faults } from '../../lab/faults.js';
import { Loop } from '../loop.js';
import { Random } from '../random.js';
import type { ActName, Actor, Agent, Chronicle, Entry, Fact, Scene } from '../record.js';

/** The world as a whole, which its parts cannot see. */
interface Director {
  /** Lets every controller react to what has changed. */
  reconcile(): void;
  scene(): Scene;
}

/** What all parts of the world share: time, chance, the faults and the record. */
export class Stage implements Chronicle {
  readonly loop = new Loop();
  readonly faults = new Faults();
  readonly random: Random;
  readonly entries: Entry[] = [];
  readonly scenes: Scene[] = [];
  private isStale = true;
  private reconcileIsDue = false;
  private versions = 0;

  constructor(
    seed: number,
    private readonly director: Director,
  ) {
    this.random = new Random(seed);
  }

  get scene(): Scene {
    const last = this.scenes.at(-1);
    if (last && !this.isStale) return last;
    const scene = this.director.scene();
    this.scenes.push(scene);
    this.isStale = false;
    return scene;
  }

  /** To be called after each change. */
  changed(): void {
    this.isStale = true;
    if (this.reconcileIsDue) return;
    this.reconcileIsDue = true;
    this.loop.after(0, () => {
      this.reconcileIsDue = false;
      this.director.reconcile();
      this.isStale = this.scene !== this.scenes.at(-1);
    });
  }

  note(fact: Fact): void {
    this.entries.push(Object.assign(fact, { at: this.loop.now, scene: this.scene }));
  }

  /** To be called just before the act has its effect. */
  act({ by, decidedAt }: Agent, act: ActName, node?: string, detail?: string): void {
    this.note({ kind: 'act', by, decidedAt, act, node, detail });
  }

  event(node: string | undefined, text: string): void {
    this.changed();
    this.note({ kind: 'event', node, text });
  }

  agent(by: Actor): Agent {
    return { by, decidedAt: this.loop.now };
  }

  /** For resource versions and ids. It does not go back with a restore. */
  unique(): string {
    return String(++this.versions);
  }
}
