// `replace`, `retire` and `scale` differ only in the moves that they choose.
import type { Procedure } from '../../engine/procedure.js';
import { abandon } from './abandon.js';
import { chooseRetirements, chooseScaling } from './choose-numbers.js';
import { chooseReplacements } from './choose-replacements.js';
import type { Chooser } from './move-list.js';
import { reviewMoves } from './review.js';
import { Rounds } from './rounds.js';

export interface TurnoverProcedure extends Procedure {
  readonly choose: Chooser;
}

export const replace = turnover('replace', chooseReplacements);
export const retire = turnover('retire', chooseRetirements);
export const scale = turnover('scale', chooseScaling);

function turnover(command: string, choose: Chooser): TurnoverProcedure {
  const procedure: TurnoverProcedure = {
    command,
    choose,
    leaves: 'sized',
    runsHooks: true,
    async review(run) {
      const review = await reviewMoves(run.session, run.request, choose);
      const { moves, configuration } = review;
      const next = moves.length > 0 ? () => new Rounds(run, procedure, configuration).of(moves) : undefined;
      return { ...review, firstSteps: configuration.forgetDeleted(run), next };
    },
    // `Rounds` supplies the phases of each move.
    phases: () => [],
    abandon: (run, fleet, target) => abandon(run, fleet, target, retire),
  };
  return procedure;
}
