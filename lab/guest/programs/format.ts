/** Pads cells into columns, one space apart. A column is aligned right if `isRight` is true for its index. */
export function columns(
  rows: readonly (readonly string[])[],
  isRight: (index: number) => boolean = () => false,
): string[] {
  const width = (index: number): number => Math.max(...rows.map((row) => row[index]?.length ?? 0));
  return rows.map((row) =>
    row
      .map((cell, index) => (isRight(index) ? cell.padStart(width(index)) : cell.padEnd(width(index))))
      .join(' ')
      .trimEnd(),
  );
}

/** As coreutils' `-h` shows a size: rounded up, with a decimal only below 10. */
export function roundedUp(bytes: number): string {
  const [value, unit] = scaled(bytes);
  if (!unit) return String(bytes);
  return `${value < 9.9 ? (Math.ceil(value * 10) / 10).toFixed(1) : Math.ceil(value)}${unit}`;
}

/** As util-linux shows a size: to the nearest tenth. */
export function rounded(bytes: number): string {
  const [value, unit] = scaled(bytes);
  return `${Number(value.toFixed(1))}${unit || 'B'}`;
}

function scaled(bytes: number): [value: number, unit: string] {
  const power = Math.max(Math.floor(Math.log2(bytes) / 10), 0);
  return [bytes / 1024 ** power, ['', 'K', 'M', 'G', 'T'][power] ?? ''];
}

/** `Dec 25 08:20:19` */
export function shortTime(time: Date): string {
  const [, day, month, , clock] = time.toUTCString().split(' ');
  return [month, day, clock].join(' ');
}
