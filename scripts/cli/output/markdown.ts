import { printable, printableLines } from '../../../model/util/text.js';

const ENTITIES = new Map([
  ['&', '&amp;'],
  ['<', '&lt;'],
  ['>', '&gt;'],
]);

/**
 * Escapes Markdown, HTML and table separators. A zero-width space also disables mentions, references, links and emoji.
 */
export function escapeMarkdown(text: string): string {
  return printable(text)
    .replace(/[\\`*[\]|~$]|(?<![a-z0-9])_|_(?![a-z0-9])/gi, '\\$&')
    .replace(/[&<>]|[@#](?=\S)|:(?=\S)(?!(?<=\d:)\d)|www(?=\.)/gi, (found) => ENTITIES.get(found) ?? `${found}&#8203;`);
}

/** The lines of a table whose cells are escaped already. The first row is the heading. */
export function tableLines([headings = [], ...rows]: readonly (readonly string[])[]): string[] {
  return [headings, headings.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`);
}

/** A code block whose fence is longer than any run of backticks in the text. */
export function fenced(text: string, language: string): string {
  const longest = Math.max(2, ...(text.match(/`+/g) ?? []).map((run) => run.length));
  const fence = '`'.repeat(longest + 1);
  return `${fence}${language}\n${printableLines(text)}\n${fence}`;
}
