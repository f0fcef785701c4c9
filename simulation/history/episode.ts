import type { Command } from '../record.js';
import { ambush } from './ambushes.js';
import { mishap, type Palette } from './deeds.js';
import type { Deed, Episode, Who } from './history.js';
import { momentIn } from './moments.js';

/** An episode in which the command is interrupted `mishaps` times. */
export function episodeOf(palette: Palette, command: Command, who: Who, before: Deed[], mishaps: number): Episode {
  const { random } = palette;
  return {
    before,
    waitMs: random.chance(0.6) ? random.seconds(1, 10) : random.seconds(30, 120),
    who,
    command,
    ...((command.name === 'prepare' || (command.name === 'apply' && !command.to)) &&
      (who === 'operator' || random.chance(0.6)) && { writes: 'cax21' }),
    interruptions: Array.from({ length: mishaps }, () => {
      const { moment, deeds } = (random.chance(0.4) ? ambush(palette, command.name) : undefined) ?? {
        moment: momentIn(random, command.name),
        deeds: mishap(palette),
      };
      // The first node goes alone, so a wave is met only when a moment comes up again.
      const isForWave = command.maxUnavailable !== undefined && moment.at !== 'start' && random.chance(0.85);
      return { moment: isForWave ? { ...moment, nth: random.pick([2, 2, 3]) } : moment, deeds };
    }),
  };
}
