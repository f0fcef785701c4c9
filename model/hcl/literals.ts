/** A value as it is written in HCL or JSON. */
interface Literal {
  /** The blocks and keys that lead to it, such as `variable token default`. */
  readonly path: string;
  /** Without its quotes; escapes are left as they are. */
  readonly text: string;
}

/** A comment; a heredoc; a string, which its line's end closes too; a bare word; or a sign. */
const TOKEN =
  /(?:#|\/\/).*|\/\*[^]*?(?:\*\/|$)|<<-?(?<tag>[\w-]+)\r?\n(?<lines>[^]*?)(?:\n[ \t]*\k<tag>(?=\r?\n|$)|$)|"(?<quoted>(?:[^"\\\n]|\\.)*)"?|(?<word>[^\s"=:,{}[\]()#]+)|(?<sign>[=:,{}[\]()\n])/g;

/** Every value in a file. It reads a malformed file as far as it can, since those are what errors are about. */
export function literalsIn(source: string): Literal[] {
  const literals: Literal[] = [];
  const open: { path: string; isList: boolean }[] = [];
  let head: string[] = [];
  let isValue = false;
  const path = (): string => [open.at(-1)?.path ?? '', ...head].join(' ').trim();
  for (const { groups: { lines, quoted, word, sign } = {} } of source.matchAll(TOKEN)) {
    const text = lines ?? quoted ?? word;
    if (text !== undefined) {
      if (isValue || open.at(-1)?.isList) literals.push({ path: path(), text });
      else head.push(text);
    } else if (sign === '=' || sign === ':') {
      isValue = true;
    } else if (sign !== undefined) {
      if ('{[('.includes(sign)) open.push({ path: path(), isList: sign !== '{' });
      if ('}])'.includes(sign)) open.pop();
      [head, isValue] = [[], false];
    }
  }
  return literals;
}
