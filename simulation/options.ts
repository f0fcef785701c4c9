/** Reads a flag's value, or ends the program with exit 2. */
export function wholeNumber(flag: string, text: string, least: number): number {
  if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
  process.stderr.write(`--${flag} takes a whole number of at least ${least}, and got "${text}".\n`);
  return process.exit(2);
}
