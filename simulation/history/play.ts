import { undisturbedFailures } from '../checker/undisturbed.js';
import type { Run } from '../operator.js';
import { type Cast, scenario, type Told } from '../scenario.js';
import { clearFaults } from '../world/faults.js';
import { close } from './closing.js';
import type { Deed, History, Target } from './history.js';
import { pull } from './pull.js';

/** Plays the episodes one after the other, then lets everything calm down and reruns what did not finish. */
export function play({ options, episodes }: History): Promise<Told> {
  const story = async (cast: Cast): Promise<void> => {
    const runs: Run[] = [];
    const delayed: Promise<void>[] = [];
    // A request that outlives its run can still set off a deed, which must not disturb the reruns.
    let isOver = false;
    const perform = (deed: Deed, run: Run | undefined): void => {
      const act = (): void => (isOver ? undefined : carryOut(cast, deed, run, runs));
      if (deed.delayMs) delayed.push(cast.sleep(deed.delayMs).then(act));
      else act();
    };

    let previous: Run | undefined;
    for (const { before, waitMs, who, command, writes, interruptions } of episodes) {
      for (const deed of before) perform(deed, previous);
      await cast.sleep(waitMs);
      const operator = cast[who];
      const names = command.nodes?.length ? command.nodes : cast.world.hosts.map(({ name }) => name);
      if (writes)
        for (const name of names.filter((each) => each in operator.copy.types)) operator.copy.setType(name, writes);
      const run = (previous = operator.start(command));
      runs.push(run);
      for (const { moment, deeds } of interruptions) run.at(moment, () => deeds.forEach((deed) => perform(deed, run)));
      await run.ended;
    }
    await Promise.all(delayed);
    await Promise.all(runs.map(({ ended }) => ended));
    isOver = true;
    await close(cast, runs);
  };
  return scenario(options, story, [undisturbedFailures]);
}

function carryOut(cast: Cast, deed: Deed, run: Run | undefined, runs: Run[]): void {
  switch (deed.kind) {
    case 'kill':
      return run?.kill();
    case 'stop':
      return run?.stop();
    case 'pause':
      return run?.pause(deed.ms, { asleep: deed.asleep });
    case 'lose-reply':
      return run?.process.loseNextReply();
    case 'clear-faults':
      cast.world.stage.note({ kind: 'disturbance', name: deed.kind, node: undefined });
      clearFaults(cast.world);
      return;
    case 'pull':
      pull(cast);
      return;
    case 'fault':
      cast.fault(deed.fault, nameOf(cast, deed.target, run));
      return;
    case 'meddle':
      return void cast.meddle(deed.meddling, nameOf(cast, deed.target, run), cast[deed.who]);
    case 'run': {
      const { who, command, target } = deed;
      runs.push(cast[who].start(target ? { ...command, nodes: [nameOf(cast, target, run)] } : command));
    }
  }
}

function nameOf({ world }: Cast, target: Target, run: Run | undefined): string {
  if (typeof target === 'object') return target.name;
  const names = world.hosts.map(({ name }) => name);
  // A step or a command may name a pool, or a server that is yet to be created.
  const known = world.everyHost.map(({ name }) => name);
  const inHand = [run?.inHand, run?.command.nodes?.[0]].find((name) => known.includes(name ?? '')) ?? 'prod-worker-0';
  if (target === 'in hand') return inHand;
  if (target === 'the new one') return world.hosts.findLast(({ order }) => order)?.name ?? inHand;
  const finished = run?.events.flatMap((event) => (event.type === 'node-started' ? event.node : [])) ?? [];
  const before =
    target === 'the one before' ? finished.findLast((name) => name !== inHand && known.includes(name)) : undefined;
  const others = names.filter((name) => name !== inHand);
  return before ?? (others.length > 0 ? world.stage.random.pick(others) : inHand);
}
