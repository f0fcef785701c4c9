import { asBlock, parseData } from './parse-data.js';
import type { ParseHcl } from './parse.js';
import type { Places, Rewrite, SourceFile } from './places.js';
import type { Block, Span } from './syntax.js';

/** New text for a part of a file. */
export interface Splice extends Span {
  readonly file: SourceFile;
  readonly text: string;
}

/** The configuration's files, with unsaved edits. It is immutable: an edit returns a new one. */
export class Sources {
  constructor(
    readonly places: Places,
    readonly parseHcl: ParseHcl,
    private readonly edited: ReadonlyMap<string, Rewrite> = new Map(),
    private readonly parsed = new Map<string, Block>(),
  ) {}

  get rewrites(): Rewrite[] {
    return [...this.edited.values()].filter(({ file, text }) => file.text !== text);
  }

  textOf(file: SourceFile): string {
    return this.edited.get(file.name)?.text ?? file.text;
  }

  bodyOf(file: SourceFile): Block {
    const text = this.textOf(file);
    const key = `${file.name}\0${text}`;
    const body = this.parsed.get(key) ?? this.parse(file, text);
    this.parsed.set(key, body);
    return body;
  }

  with(...rewrites: readonly Rewrite[]): Sources {
    const edited = new Map([...this.edited, ...rewrites.map((rewrite) => [rewrite.file.name, rewrite] as const)]);
    return new Sources(this.places, this.parseHcl, edited, this.parsed);
  }

  spliced({ file, start, end, text }: Splice): Sources {
    const before = this.textOf(file);
    return this.with({ file, text: before.slice(0, start) + text + before.slice(end) });
  }

  private parse(file: SourceFile, text: string): Block {
    if (dialectOf(file) === 'hcl') return this.parseHcl(text);
    return asBlock(parseData(text, /\.(tf|tofu)\.json$/.test(file.name) ? this.parseHcl : undefined));
  }
}

export function dialectOf({ name, owner }: SourceFile): 'hcl' | 'json' | 'yaml' {
  if (owner === 'given') return 'hcl';
  return name.endsWith('.json') ? 'json' : /\.ya?ml$/.test(name) ? 'yaml' : 'hcl';
}
