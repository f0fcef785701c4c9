import { readFileSync } from 'node:fs';

/** GitHub takes 65,536 characters in a comment, and the marker needs some. */
const MAX_LENGTH = 65_000;
const CUT = '\n\nThe rest does not fit into a comment.';

/** Appends a Markdown file to the verdict. Only the file is cut to fit, and a missing file is ignored. */
export function withAppendix(verdict: string, file: string | undefined): string {
  const appendix = file === undefined ? '' : textOf(file).trim();
  if (appendix === '') return verdict;
  const whole = `${verdict}\n\n---\n\n${appendix}`;
  if (whole.length <= MAX_LENGTH) return whole;
  return whole.slice(0, Math.max(verdict.length, whole.lastIndexOf('\n', MAX_LENGTH - CUT.length))) + CUT;
}

function textOf(file: string): string {
  try {
    return readFileSync(file, 'utf8');
  } catch {
    return '';
  }
}
