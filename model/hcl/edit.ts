import { escapeTemplates } from '../util/text.js';

/** Something for the operator to write in Terraform files of their own. */
export interface HclEdit {
  /** The place, and what to do there. */
  readonly where: string;
  readonly hcl: string;
  readonly note?: string;
  /** For an edit of whole lines: `hcl` takes the place of `replaces` lines, from `line` on. */
  readonly file?: string;
  readonly line?: number;
  readonly replaces?: number;
}

/** All but the HCL itself is a comment, so an edit can be pasted whole. */
export function describeEdits(edits: readonly HclEdit[]): string {
  return edits.map(({ where, hcl, note }) => `# ${where}:\n${note ? `# ${note}\n` : ''}${hcl}`).join('\n\n');
}

/** Data as HCL, on one line. */
export function literal(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(literal).join(', ')}]`;
  return escapeTemplates(JSON.stringify(value));
}

export function keyText(key: string): string {
  return /^[a-z_]\w*$/i.test(key) && key !== 'for' ? key : literal(key);
}
