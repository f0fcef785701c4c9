import { printableLines } from '../../../../model/util/text.js';

/** Trusted HTML. Any other value that goes into a page is escaped. */
export class Markup {
  constructor(readonly text: string) {}
}

type Part = string | number | Markup | readonly Markup[];

export function markup(template: TemplateStringsArray, ...parts: readonly Part[]): Markup {
  return new Markup(template.reduce((text, piece, index) => text + render(parts[index - 1] ?? '') + piece));
}

function render(part: Part): string {
  if (part instanceof Markup) return part.text;
  if (typeof part === 'object') return part.map(render).join('');
  return printableLines(String(part)).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
