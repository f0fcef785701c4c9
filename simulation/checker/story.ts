import type { Act, Chronicle, Command, Entry, NodeScene, Scene } from '../record.js';

type EntryOf<Kind extends Entry['kind']> = Entry & { readonly kind: Kind };
export type ActEntry = Entry & Act;

export interface Violation {
  readonly rule: string;
  readonly message: string;
  /** The entry that shows it. */
  readonly entry: Entry;
}

/** One run's part of the record. */
export interface RunStory {
  readonly id: number;
  readonly start: EntryOf<'started'>;
  end: EntryOf<'ended'> | undefined;
  /** These include the acts of the programs that the run started, which may come after its end. */
  readonly acts: ActEntry[];
  readonly steps: EntryOf<'step'>[];
  readonly notices: string[];
  readonly pauses: { readonly from: number; to: number }[];
}

/** A run that got to exit by itself. */
export type Exited = RunStory & { readonly end: EntryOf<'ended'> };

/** A chronicle, arranged for the questions that rules ask. */
export class Story {
  readonly entries: readonly Entry[];
  readonly runs: RunStory[] = [];
  private readonly scenes: readonly Scene[];

  constructor({ entries, scenes }: Chronicle) {
    this.entries = entries;
    this.scenes = scenes;
    for (const entry of entries) {
      if (entry.kind === 'started') {
        this.runs.push({ id: entry.run, start: entry, end: undefined, acts: [], steps: [], notices: [], pauses: [] });
      }
      const run = this.run(entry.kind === 'act' ? entry.by : 'run' in entry ? entry.run : undefined);
      if (run) file(run, entry);
    }
  }

  get exited(): Exited[] {
    return this.runs.filter((run): run is Exited => typeof run.end?.exit === 'number');
  }

  run(id: unknown): RunStory | undefined {
    return typeof id === 'number' ? this.runs[id - 1] : undefined;
  }

  /** Both ends are included. */
  scenesBetween(from: number, to: number): Scene[] {
    return this.scenes.filter((scene, index) => scene.at <= to && (this.scenes[index + 1]?.at ?? Infinity) >= from);
  }

  entriesBetween(from: number, to: number): Entry[] {
    return this.entries.filter(({ at }) => at >= from && at <= to);
  }

  /** Whether one of these disturbances came in that time. */
  wasDisturbed(from: number, to: number, ...names: string[]): boolean {
    return this.entriesBetween(from, to).some((entry) => entry.kind === 'disturbance' && names.includes(entry.name));
  }
}

/** A server that is yet to be created, or has been deleted. */
const ABSENT: NodeScene = {
  ...{ name: '', id: 0, pool: '', isControlPlane: false, status: 'absent', type: '', typeInState: '' },
  ...{ powered: false, halting: false, k3sRuns: false, etcdIsDown: false, retired: false, grown: false, sized: false },
  ...{ hasLocalData: false, hasManifests: false, registered: false, ready: false, initialized: false },
  ...{ leaving: false, inJournal: false, tainted: false, pods: [], strayVolumes: [] },
  ...{ downBy: undefined, reserved: undefined, cordonBy: undefined, marker: undefined, excludedBy: undefined },
};

export function nodeIn(scene: Scene, name: string | undefined): NodeScene {
  return scene.nodes.find((each) => each.name === name) ?? { ...ABSENT, name: name ?? '' };
}

/** Whether it is a command that creates or deletes servers. */
export function isTurnover({ name }: Command): boolean {
  return name === 'replace' || name === 'retire' || name === 'scale';
}

/** The moment `lengthMs` before `at`, not counting the time during which the run was paused. */
export function awakeSince({ pauses }: Pick<RunStory, 'pauses'>, at: number, lengthMs: number): number {
  let from = at - lengthMs;
  for (const pause of pauses.toReversed())
    if (pause.from < at && pause.to > from) from -= Math.min(pause.to, at) - pause.from;
  return from;
}

/** Whether the product still has a record of unfinished work on this node. */
export function isInHand({ marker, inJournal }: NodeScene): boolean {
  return marker !== undefined || inJournal;
}

/** All that a run told the operator. */
export function wordsOf({ end, notices }: RunStory): string {
  return [...notices, end?.message].join('\n');
}

function file(run: RunStory, entry: Entry): void {
  if (entry.kind === 'act') run.acts.push(entry);
  if (entry.kind === 'step') run.steps.push(entry);
  if (entry.kind === 'ended') run.end = entry;
  if (entry.kind === 'notice') run.notices.push(entry.message);
  if (entry.kind !== 'signal') return;
  if (entry.signal === 'pause') run.pauses.push({ from: entry.at, to: Infinity });
  const last = run.pauses.at(-1);
  if (entry.signal === 'resume' && last) last.to = entry.at;
}

/** The precautions that are in the cluster. An exclusion does not count while any node is marked or in the journal. */
export function precautionsIn({ nodes, workloads }: Scene): string[] {
  return [
    ...nodes.filter(({ tainted }) => tainted).map(({ name }) => `${name} has our taint`),
    ...nodes
      .filter((node) => node.excludedBy === 'us' && !nodes.some(isInHand))
      .map(({ name }) => `${name} is out of the load balancer`),
    ...workloads.filter(({ surged }) => surged).map(({ name }) => `${name} has our second replica`),
  ];
}
