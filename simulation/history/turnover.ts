// Histories in which servers come and go.
import type { Random } from '../random.js';
import type { Command } from '../record.js';
import type { MeddlingName } from '../world/people.js';
import { type Setup, slotsOf, X86_TYPE } from '../world/setup.js';
import { faultOn, meddling, type Palette } from './deeds.js';
import { episodeOf } from './episode.js';
import type { Deed, Episode, Who } from './history.js';

const AGAINST_A_NEW_SERVER: readonly MeddlingName[] = [
  'reach-quota',
  'sell-out',
  'block-next-join',
  'kill-next-apply',
  'slow-apply',
];

export function turnoverEpisodes(random: Random, setup: Setup, people: readonly Who[]): Episode[] {
  const pool = random.chance(0.6) ? 'worker' : 'cp';
  const members = slotsOf(setup)
    .filter((slot) => slot.pool === pool)
    .map(({ name }) => name);
  const focus = random.pick(members);
  const to = random.pick(['cax21', 'cax21', X86_TYPE]);
  const meddle = (name: MeddlingName): Deed => ({
    kind: 'meddle',
    meddling: name,
    target: { name: focus },
    who: 'operator',
  });

  const commandFor = (kind: 'replace' | 'replace all' | 'retire' | 'grow' | 'shrink' | 'pending'): Command => {
    const commands: Record<typeof kind, Command> = {
      replace: { name: 'replace', nodes: [focus], to },
      'replace all': { name: 'replace', nodes: [pool], to },
      // A `count` can only drop its last server.
      retire: { name: 'retire', nodes: setup.hclFile ? members.slice(-1) : [focus] },
      grow: { name: 'scale', nodes: [pool], count: members.length + (members.length === 1 ? 2 : 1) },
      shrink: { name: 'scale', nodes: [pool], count: Math.max(1, members.length - random.between(1, 2)) },
      pending: { name: 'scale', nodes: [] },
    };
    return {
      ...commands[kind],
      accept: ['delete-server', ...(random.chance(0.2) ? (['hard-poweroff'] as const) : [])],
      ...(random.chance(0.1) && { hooks: true }),
      ...(random.chance(0.25) && { surgePods: true }),
    };
  };
  const mayShrink = Number(members.length > 1);
  const kind = random.weighted({
    replace: 9,
    'replace all': 1.5,
    retire: 3 * mayShrink,
    grow: 2,
    shrink: mayShrink,
    pending: 1.5,
  });
  const opening = commandFor(kind);
  const abort: Command = { name: 'abort', nodes: [focus] };
  const resize: Command = { name: 'apply', nodes: [random.pick(slotsOf(setup)).name] };
  const palette: Palette = {
    random,
    people,
    hasTurnover: true,
    rival: () => random.pick([opening, opening, resize, { name: 'status' }]),
  };

  const trouble = [
    ...(kind === 'pending'
      ? [meddle(mayShrink && random.chance(0.5) ? 'drop-from-configuration' : 'add-to-configuration')]
      : []),
    ...(random.chance(0.25) ? [faultOn(random, { name: focus })] : []),
    ...(random.chance(0.3) ? [meddle(random.pick(AGAINST_A_NEW_SERVER))] : []),
    ...(random.chance(0.1) ? [meddling(palette)] : []),
  ];
  const episodes = [episodeOf(palette, opening, 'operator', trouble, random.pick([0, 1, 1, 1, 1, 1, 2, 2]))];
  for (let left = random.pick([0, 0, 1, 1, 2]); left > 0; left--) {
    const sequel = random.weighted({ same: 6, abort: 5, resize: 1, pending: 1, status: 1 });
    const command = {
      same: opening,
      abort,
      resize,
      pending: commandFor('pending'),
      status: { name: 'status' } as const,
    }[sequel];
    const before: Deed[] = [
      ...(random.chance(0.3) ? [meddling(palette)] : []),
      ...(random.chance(0.4) ? [{ kind: 'clear-faults' } as const] : []),
      ...(random.chance(0.6) ? [{ kind: 'pull' } as const] : []),
    ];
    episodes.push(episodeOf(palette, command, random.pick(people), before, random.pick([0, 0, 1])));
  }
  return episodes;
}
