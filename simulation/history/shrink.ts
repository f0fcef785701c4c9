import type { Told } from '../scenario.js';
import type { Episode, History } from './history.js';
import { play } from './play.js';

/** Leaves out one part after the other, for as long as the same rule stays broken. */
export async function shrink(history: History, rule: string): Promise<{ history: History; told: Told }> {
  for (const smaller of smallerThan(history)) {
    const { violations } = await play(smaller);
    if (violations.some((violation) => violation.rule === rule)) return shrink(smaller, rule);
  }
  return { history, told: await play(history) };
}

function* smallerThan({ options, episodes }: History): Generator<History> {
  for (const fewer of withoutEach(episodes)) yield { options, episodes: fewer };
  for (const [index, episode] of episodes.entries()) {
    for (const simpler of simplerThan(episode)) yield { options, episodes: episodes.with(index, simpler) };
  }
  for (const extra of ['maintenance', 'database', 'tolerant'] as const) {
    if (options[extra]) yield { options: { ...options, [extra]: false }, episodes };
  }
}

function* simplerThan(episode: Episode): Generator<Episode> {
  const { interruptions, command } = episode;
  for (const before of withoutEach(episode.before)) yield { ...episode, before };
  for (const fewer of withoutEach(interruptions)) yield { ...episode, interruptions: fewer };
  for (const [index, { moment, deeds }] of interruptions.entries()) {
    if (deeds.length === 1) continue;
    for (const fewer of withoutEach(deeds)) {
      yield { ...episode, interruptions: interruptions.with(index, { moment, deeds: fewer }) };
    }
  }
  if (command.nodes && command.nodes.length > 1) {
    for (const nodes of withoutEach(command.nodes)) yield { ...episode, command: { ...command, nodes } };
  }
}

function withoutEach<Item>(items: readonly Item[]): Item[][] {
  return items.map((_, index) => items.toSpliced(index, 1));
}
