import { printable } from '../../../model/util/text.js';

type Rows = readonly (readonly string[])[];

/**
 * Uses the first layout that fits. If none does, prints the last as one paragraph per row, with a heading before each
 * cell.
 */
export function tableWithin(width: number, ...layouts: readonly Rows[]): string {
  const fitting = layouts.map(table).find((text) => text.split('\n').every((line) => line.length <= width));
  if (fitting !== undefined) return fitting;
  const [headings = [], ...rows] = layouts.at(-1) ?? [];
  const titled = headings[0] === '#' ? 2 : 1;
  return rows
    .flatMap((row) => [
      printable(row.slice(0, titled).join(' ')),
      table(row.map((cell, column) => ['', headings[column] ?? '', cell]).slice(titled)),
    ])
    .join('\n');
}

/** Left-aligned columns, two spaces apart. The first row is the heading. */
export function table(rows: Rows): string {
  const cells = rows.map((row) => row.map(printable));
  const widths = (cells[0] ?? []).map((_, column) => Math.max(...cells.map((row) => row[column]?.length ?? 0)));
  return cells
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}
