import { Random } from '../random.js';
import type { Command, CommandName } from '../record.js';
import { type Setup, slotsOf } from '../world/setup.js';
import { faultOn, meddling, type Palette } from './deeds.js';
import { episodeOf } from './episode.js';
import type { Deed, History, Who } from './history.js';
import { turnoverEpisodes } from './turnover.js';

const EVERYBODY: readonly Who[] = ['operator', 'colleague', 'pipeline'];
const QUERIES: readonly CommandName[] = [
  'status',
  'status',
  'plan',
  'doctor',
  'kubelet check',
  'kubelet verify',
  'snapshot',
];

export function generate(seed: number): History {
  // The world draws from a stream of its own, so that leaving a deed out does not change the choices made here.
  const random = new Random(~seed);
  const kind = random.weighted({ plain: 70, waves: 8, turnover: 22 });
  const hasWaves = kind === 'waves';
  const setup = { ...setupBy(random), ...(hasWaves && { workers: random.pick([3, 4, 4, 5]) }) };
  const names = slotsOf(setup).map(({ name }) => name);
  const anyNode = (): string => random.pick(random.chance(0.65) ? names.slice(setup.controlPlanes) : names);
  const workers = names.slice(setup.controlPlanes);
  const focus = hasWaves ? random.pick(workers.slice(1)) : anyNode();
  const people = EVERYBODY.slice(0, random.between(1, 3));
  const options = { ...setup, seed, sharedComputer: random.chance(0.3) };
  if (kind === 'turnover') {
    const editable = { ...options, hclFile: setup.layout === 'hcl' };
    return { options: editable, episodes: turnoverEpisodes(random, editable, people) };
  }

  const commandFor = (name: CommandName, node: string): Command => {
    const rolls = name === 'apply' || name === 'kubelet apply';
    const extent = rolls ? random.weighted({ one: 12, two: 7, all: 1 }) : 'one';
    const nodes = { one: [node], two: [...new Set([node, anyNode()])], all: [] }[extent];
    return {
      name,
      nodes: ['restore', 'snapshot', 'status', 'doctor'].includes(name) ? [] : nodes,
      ...(name === 'apply' && setup.layout === 'cluster.yaml' && random.chance(0.7) && { to: 'cax21' }),
      ...(random.chance(0.25) && { accept: ['hard-poweroff'] }),
      ...(rolls && nodes.length !== 1 && random.chance(0.5) && { soakMs: random.seconds(30, 90) }),
      ...(random.chance(0.1) && { hooks: true }),
      ...(random.chance(0.35) && { surgePods: true }),
    };
  };
  const palette: Palette = {
    random,
    people,
    rival: () => commandFor(random.weighted({ apply: 5, finish: 1, 'kubelet apply': 1, status: 1 }), anyNode()),
  };

  const opening: Command = hasWaves
    ? {
        ...commandFor('apply', focus),
        nodes: random.chance(0.8) ? workers : [],
        maxUnavailable: random.pick([2, 2, 3]),
      }
    : commandFor(random.weighted({ apply: 13, prepare: 4, 'kubelet apply': 3 }), focus);
  const trouble = [
    ...(random.chance(0.4) ? [faultOn(random, { name: random.chance(0.85) ? focus : anyNode() })] : []),
    ...(random.chance(0.15) ? [meddling(palette)] : []),
    ...(random.chance(0.2)
      ? [{ kind: 'meddle', meddling: 'slow-apply', target: 'in hand', who: 'operator' } as const]
      : []),
    ...(opening.accept && random.chance(0.5)
      ? [{ kind: 'fault', fault: 'shutdown-ignored', target: { name: focus } } as const]
      : []),
  ];
  const episodes = [episodeOf(palette, opening, 'operator', trouble, random.pick([0, 1, 1, 1, 1, 1, 2, 2]))];

  for (let left = random.pick([0, 1, 1, 1, 2, 2]); left > 0; left--) {
    const afterPrepare = episodes.at(-1)?.command.name === 'prepare';
    const sequel = random.weighted({
      ...{ same: afterPrepare ? 1 : 8, apply: 3, abort: 2, finish: afterPrepare ? 8 : 0.5 },
      ...{ restore: 1.5, 'kubelet apply': 0.7, query: 3 },
    });
    const node = sequel === 'apply' || sequel === 'kubelet apply' ? anyNode() : focus;
    const command = sequel === 'same' ? opening : commandFor(sequel === 'query' ? random.pick(QUERIES) : sequel, node);
    const before: Deed[] = [
      ...(random.chance(0.45) ? [meddling(palette)] : []),
      ...(random.chance(0.3) ? [{ kind: 'clear-faults' } as const] : []),
      ...(afterPrepare && random.chance(0.6)
        ? [{ kind: 'meddle', meddling: 'deploy', target: 'in hand', who: 'operator' } as const]
        : []),
    ];
    const who = sequel === 'restore' ? 'operator' : random.pick(people);
    episodes.push(episodeOf(palette, command, who, before, random.pick([0, 0, 1])));
  }
  return { options, episodes };
}

function setupBy(random: Random): Setup {
  const controlPlanes = random.chance(0.65) ? 1 : 3;
  return {
    controlPlanes,
    workers: controlPlanes === 1 && random.chance(0.3) ? 3 : 2,
    layout: random.chance(0.55) ? 'cluster.yaml' : 'hcl',
    hclFile: false,
    loadBalancer: controlPlanes === 3 && random.chance(0.4),
    keepDisk: random.chance(0.2),
    maintenance: random.chance(0.4),
    database: random.chance(0.35),
    tolerant: random.chance(0.3),
    balancedService: random.chance(0.5),
    job: random.chance(0.15),
  };
}
