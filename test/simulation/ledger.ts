// The figures of the lab's ledger, counted from the simulation's record, so that a story can assert what a lab test does.
import { expect } from 'vitest';
import type { ActName, NodeScene } from '../../simulation/record.js';
import type { Cast } from '../../simulation/scenario.js';

type Figures = ReturnType<typeof figuresSince>;

const HETZNER_WRITES: ActName[] = ['shutdown', 'poweroff', 'poweron', 'cut', 'change-type'];

/** Counts from now on. */
export function openLedger({ world }: Pick<Cast, 'world'>) {
  const { stage } = world;
  const since = { scene: stage.scene, entries: stage.entries.length };
  return {
    /** As `expectCleanLedger` does on a lab. `expected` overrides any figure. */
    expectClean(expected: Pick<Figures, 'typeChanges'> & Partial<Figures>): void {
      const figures = figuresSince(stage, since);
      expect(figures).toMatchObject({
        hardPowerCuts: 0,
        podsAtShutdown: 0,
        volumesAtShutdown: 0,
        shutdownsWithoutCordon: 0,
        uncordonsWithStaleCapacity: 0,
        serversOff: [],
        nodesCordoned: [],
        serversChanged: expected.typeChanges,
        ...expected,
      });
      expect(figures.maxNodesOut, 'nodes out at once').toBeLessThanOrEqual(1);
      expect(figures.minReadyDatabase, 'ready database pods').toBeGreaterThan(0);
    },
  };
}

/** What must be so after an exit 0: no marker, journal entry, hold or lock, and Nodes that match their servers. */
export function expectAtRest({ world }: Pick<Cast, 'world'>): void {
  const { nodes, lockHolder, held } = world.stage.scene;
  expect({ lockHolder, held }).toEqual({ lockHolder: undefined, held: false });
  for (const node of nodes)
    expect(node).toMatchObject({ marker: undefined, inJournal: false, sized: true, grown: true });
}

/** Terraform's state, the servers and this checkout agree. */
export function expectEmptyPlan({ world, operator }: Pick<Cast, 'world' | 'operator'>): void {
  for (const { name, type, typeInState } of world.stage.scene.nodes) {
    expect([typeInState, operator.copy.types[name]], name).toEqual([type, type]);
  }
}

function figuresSince(stage: Cast['world']['stage'], since: { scene: typeof stage.scene; entries: number }) {
  const { nodes: now } = stage.scene;
  const scenes = stage.scenes.slice(stage.scenes.indexOf(since.scene));
  const entries = stage.entries.slice(since.entries);
  const acts = (...names: ActName[]) =>
    entries.flatMap((entry) =>
      entry.kind === 'act' && names.includes(entry.act)
        ? entry.scene.nodes.filter(({ name }) => name === entry.node)
        : [],
    );
  /** Each node as it was just before such a change. */
  const changes = (isChange: (before: NodeScene, after: NodeScene) => boolean) =>
    scenes
      .slice(1)
      .flatMap(({ nodes }, at) => scenes[at]!.nodes.filter((before, index) => isChange(before, nodes[index]!)));
  const namesOf = (nodes: readonly NodeScene[]) => nodes.map(({ name }) => name);
  const isCordoned = ({ cordonBy }: NodeScene) => cordonBy !== undefined;

  const shutdowns = changes((before, after) => before.powered && !after.powered);
  const changed = namesOf(changes((before, after) => before.type !== after.type));
  const database = scenes.flatMap(({ workloads }) => workloads.filter(({ name }) => name === 'db'));
  return {
    maxNodesOut: Math.max(
      ...scenes.map(({ nodes }) => nodes.filter((node) => isCordoned(node) || !node.powered).length),
    ),
    hardPowerCuts: shutdowns.filter(({ halting }) => !halting).length,
    podsAtShutdown: shutdowns.flatMap(({ pods }) => pods).length,
    volumesAtShutdown: shutdowns.flatMap(({ strayVolumes }) => strayVolumes).length,
    shutdownsWithoutCordon: shutdowns.filter((node) => !isCordoned(node)).length,
    typeChanges: changed.length,
    serversChanged: new Set(changed).size,
    serversOff: namesOf(now.filter(({ powered }) => !powered)),
    nodesCordoned: namesOf(now.filter(isCordoned)),
    cordons: changes((before, after) => !isCordoned(before) && isCordoned(after)).length,
    uncordonsWithStaleCapacity: acts('uncordon').filter(({ sized }) => !sized).length,
    evictions: acts('drain').flatMap(({ pods }) => pods).length,
    minReadyDatabase: Math.min(...database.map(({ serving }) => serving)),
    k3sRestarts: acts('restart-k3s').length,
    hetznerWrites: acts(...HETZNER_WRITES).length,
  };
}
