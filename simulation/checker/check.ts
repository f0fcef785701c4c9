// The checker shares no code with the product, and believes nothing but the world's own record.
import type { Chronicle } from '../record.js';
import { harmfulActs } from './acts.js';
import { falseClaims } from './claims.js';
import { exits } from './exits.js';
import { unfinished } from './reruns.js';
import { ignoredSoaks } from './soak.js';
import { Story, type Violation } from './story.js';
import { falseSuccesses } from './success.js';
import { wrongTurnover } from './turnover.js';
import { typeChanges } from './types.js';
import { unrulyWaves } from './waves.js';

export type Rule = (story: Story) => Violation[];

const RULES = [
  harmfulActs,
  typeChanges,
  wrongTurnover,
  exits,
  falseSuccesses,
  falseClaims,
  ignoredSoaks,
  unrulyWaves,
  unfinished,
];

/** Returns the violations, earliest first. */
export function check(chronicle: Chronicle, more: readonly Rule[] = []): Violation[] {
  const story = new Story(chronicle);
  return [...RULES, ...more].flatMap((rule) => rule(story)).sort((a, b) => a.entry.at - b.entry.at);
}
