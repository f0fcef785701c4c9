import type { Tone } from './wording.js';

export type Cell = string | { readonly text: string; readonly tone: Tone } | { readonly code: string };

/** The content that the Markdown and HTML reports share. Its text is plain, and each renderer escapes it. */
export type Block =
  | { readonly kind: 'paragraph' | 'output'; readonly text: string }
  | { readonly kind: 'facts'; readonly rows: readonly (readonly [string, Cell])[] }
  | { readonly kind: 'table'; readonly headings: readonly string[]; readonly rows: readonly (readonly Cell[])[] }
  /** May be shown folded. */
  | { readonly kind: 'detail'; readonly summary: string; readonly open: boolean; readonly blocks: readonly Block[] };

export interface Section {
  readonly title: string;
  readonly blocks: readonly Block[];
}

export function sections(...all: readonly (readonly [string, readonly Block[]])[]): Section[] {
  return all.filter(([, blocks]) => blocks.length > 0).map(([title, blocks]) => ({ title, blocks }));
}

export function table(headings: readonly string[], rows: readonly (readonly Cell[])[]): Block[] {
  return rows.length === 0 ? [] : [{ kind: 'table', headings, rows }];
}

export function facts(...rows: readonly (readonly [string, Cell | undefined])[]): Block {
  return { kind: 'facts', rows: rows.flatMap(([label, value]) => (value ? [[label, value] as const] : [])) };
}
