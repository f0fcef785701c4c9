import type { Verdict } from '../../../../inspector/verdict.js';
import { printableLines } from '../../../../model/util/text.js';
import { inertInLogs } from './text.js';

/** Goes up when a field is removed or changes its meaning. New fields and rule ids may arrive at any time. */
const VERSION = 1;

export function verdictAsJson(verdict: Verdict): string {
  // Both kinds of escape are JSON's own, so a parser gets the original text back.
  return inertInLogs(printableLines(JSON.stringify({ version: VERSION, ...verdict }, null, 2)));
}
