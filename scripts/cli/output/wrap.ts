/**
 * A word, or something that must stay on one line to be copied: a quotation, a k3s-rescale command with its node, or an
 * --accept flag.
 */
const WORD = / *(?:"[^"]{1,70}"\S*|k3s-rescale [a-z-]+ \S+|--accept \S+|\S+)/g;

const USUAL_WIDTH = 80;
const LEAST_HEIGHT = 40;

/** A terminal's width. A pipe has none, so that a message stays on one line for grep. */
export function widthOf({ isTTY, columns }: { readonly isTTY?: boolean; readonly columns?: number }): number {
  if (!isTTY) return Infinity;
  return columns === undefined || columns === 0 ? USUAL_WIDTH : columns;
}

/**
 * The height that a page should fit. A very short terminal scrolls, because a page cut to its size would say too
 * little.
 */
export function heightOf({ isTTY, rows = 0 }: { readonly isTTY?: boolean; readonly rows?: number }): number {
  return isTTY ? Math.max(rows, LEAST_HEIGHT) : Infinity;
}

/** How many screen lines the text takes, given that the terminal wraps long lines. */
export function linesTaken(text: string, width: number): number {
  return text.split('\n').reduce((sum, line) => sum + Math.max(1, Math.ceil(line.length / width)), 0);
}

/**
 * Breaks lines at spaces, never inside a word. Continuation lines get `hanging` as their indent, or else follow the
 * line's own.
 */
export function wrap(text: string, width: number, hanging = ''): string {
  return text
    .split('\n')
    .flatMap((line) => (line.length <= width ? line : wrapLine(line, width, hanging)))
    .join('\n');
}

/** For a page that is laid out for 80 columns wherever it goes. All but the first line are indented. */
export function paragraph(text: string, indent: string): string {
  const lines = text.split('\n').map((line, index) => {
    const indented = index === 0 ? line : indent + line;
    // A line that comes indented is another program's, which has wrapped it already.
    return line.startsWith(' ') ? indented : wrap(indented, USUAL_WIDTH, indent);
  });
  return lines.join('\n').replace(/ +$/gm, '');
}

function wrapLine(line: string, width: number, hanging: string): string[] {
  const own = /^ */.exec(line)?.[0] ?? '';
  const indent = hanging || (own && `${own}  `);
  const lines: string[] = [];
  let current = '';
  for (const word of line.match(WORD) ?? []) {
    if (current !== '' && current.length + word.length > width) {
      lines.push(current);
      current = indent + word.trimStart();
    } else {
      current += word;
    }
  }
  return [...lines, current];
}
