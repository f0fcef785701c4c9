const WIDTH = 80;

/** Breaks prose at spaces, and indents all but its first line. A quoted command stays whole, to be copied. */
export function wrap(text: string, indent: string): string {
  const lines: string[] = [];
  for (const [index, paragraph] of text.split('\n').entries()) {
    let line = (index === 0 ? '' : indent) + (/^ */.exec(paragraph)?.[0] ?? '');
    for (const [position, [, gap = '', word = '']] of [
      ...paragraph.trim().matchAll(/( *)("[^"]{1,70}"\S*|\S+)/g),
    ].entries()) {
      if (position > 0 && line.length + gap.length + word.length > WIDTH) {
        lines.push(line);
        line = indent + word;
      } else line += gap + word;
    }
    lines.push(line.trimEnd());
  }
  return lines.join('\n');
}
