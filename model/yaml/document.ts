import {
  Composer,
  type CST,
  Document,
  type ErrorCode,
  isAlias,
  isCollection,
  isNode,
  isPair,
  isScalar,
  Lexer,
  type LineCounter,
  type Node,
  type Pair,
  Parser,
  type YAMLError,
  YAMLParseError,
} from 'yaml';
import { DEEPEST, LARGEST_EXPANSION, OVER_EXPANSION } from './limits.js';

// The library searches a whole map for each key's duplicate, and the whole document for each alias's anchor. Both are
// done here instead, in one pass.

export interface Mistake {
  readonly offset: number;
  readonly message: string;
}

/** What a node comes to with its aliases written out. */
interface Extent {
  readonly size: number;
  readonly depth: number;
}

const NOTHING: Extent = { size: 0, depth: 0 };
const TOO_DEEP = `this is nested more than ${DEEPEST} deep.`;

/** The library's own messages for these would quote the text, which may be an unquoted secret. */
const REWORDED: Partial<Record<ErrorCode, string>> = {
  MULTIPLE_DOCS: 'a second YAML document starts here. Keep only one.',
  TAG_RESOLVE_FAILED: 'this "!" starts a tag that cannot be used. If it is part of a value, put that in quotes.',
  BAD_DQ_ESCAPE: 'this backslash starts no valid escape. Double it, or use single quotes.',
  BAD_DIRECTIVE: 'this "%" starts a directive that cannot be used.',
  RESOURCE_EXHAUSTION: TOO_DEEP,
};

/** Top-level keys under which a value may be a secret. */
const PRIVATE_KEYS: readonly unknown[] = ['terraform', 'backend'];

/** The one way that we read YAML, so that an edit sees the same document as validation does. */
export function readDocument(text: string, lines?: LineCounter): Document {
  const composer = new Composer({
    stringKeys: true,
    merge: true,
    uniqueKeys: false,
    // No setting is an !!omap, and the library reads one in quadratic time.
    resolveKnownTags: false,
    customTags: (tags) => tags.filter((tag) => typeof tag === 'string' || !tag.tag.endsWith(':omap')),
  });
  const tokens = tokensOf(text, lines);
  if (tokens instanceof YAMLParseError) return Object.assign(new Document(), { errors: [tokens] });
  const [document = new Document(), second] = composer.compose(tokens, true, text.length);
  if (second) document.errors.push(new YAMLParseError([second.range[0], second.range[1]], 'MULTIPLE_DOCS', ''));
  return document;
}

/** Stops at deep nesting, on which the composer would run out of stack, and can take the process with it. */
function tokensOf(text: string, lines?: LineCounter): CST.Token[] | YAMLParseError {
  const parser = new Parser(lines?.addNewLine);
  const tokens: CST.Token[] = [];
  lines?.addNewLine(0);
  for (const lexeme of new Lexer().lex(text)) {
    tokens.push(...parser.next(lexeme));
    // The stack also holds the document, and the scalar at hand.
    if (parser.stack.length > DEEPEST + 2)
      return new YAMLParseError([parser.offset, parser.offset], 'RESOURCE_EXHAUSTION', '');
  }
  return [...tokens, ...parser.end()];
}

/** A document in which each alias is replaced by what it stands for. Take its data only if there is no mistake. */
export function readExpanded(text: string, lines?: LineCounter): { document: Document; mistakes: Mistake[] } {
  const document = readDocument(text, lines);
  const expansion = new Expansion(text);
  expansion.expand(document.contents, 0, false);
  return { document, mistakes: [...document.errors, ...document.warnings].map(reworded).concat(expansion.mistakes) };
}

/** A key with one of these in it has most likely swallowed its value. */
export function shownKey(key: string): string {
  const name = key.slice(0, 100).replace(/([=:]).+/s, '$1…');
  return name.length < 100 ? name : `${name}…`;
}

function reworded({ code, message, pos: [offset] }: YAMLError): Mistake {
  return { offset, message: REWORDED[code] ?? `${message.replace(/(?<=\w): .*/s, '')}.` };
}

class Expansion {
  readonly mistakes: Mistake[] = [];
  private readonly anchors = new Map<string, Node>();
  /** Of anchored nodes, once they have ended. */
  private readonly extents = new Map<Node, Extent>();
  private isTooLarge = false;

  constructor(private readonly text: string) {}

  /** Returns what is to stand in the node's place. */
  expand(node: unknown, level: number, isPrivate: boolean): [unknown, Extent] {
    if (isPair(node)) return [node, this.pair(node, level, isPrivate)];
    if (!isNode(node)) return [node, NOTHING];
    if (level > DEEPEST) return this.refuse(node, TOO_DEEP);
    if (isAlias(node)) {
      const source = this.anchors.get(node.source);
      const extent = source && this.extents.get(source);
      if (extent) return level + extent.depth > DEEPEST ? this.refuse(node, TOO_DEEP) : [source, extent];
      if (source) return this.refuse(node, 'this alias refers to a value that contains it.');
      return isPrivate
        ? this.refuse(node, 'this "*" starts an alias with no anchor above it. If it is a value, put it in quotes.')
        : this.refuse(node, `*${node.source} has no &${node.source} above it.`);
    }
    if (node.anchor) this.anchors.set(node.anchor, node);
    const extent = isCollection(node)
      ? this.collection(node, level, isPrivate)
      : { size: 1 + (node.source?.length ?? 0), depth: 0 };
    if (node.anchor) this.extents.set(node, extent);
    if (extent.size > LARGEST_EXPANSION && !this.isTooLarge) {
      this.isTooLarge = true;
      this.refuse(node, `with its aliases written out, this is ${OVER_EXPANSION}. Use fewer.`);
    }
    return [node, extent];
  }

  private collection({ items }: { items: unknown[] }, level: number, isPrivate: boolean): Extent {
    const keys = new Set<unknown>();
    let [size, depth] = [1, 0];
    for (const [index, item] of items.entries()) {
      if (isPair(item) && isScalar(item.key)) {
        const written = this.text.slice(item.key.range?.[0], item.key.range?.[1]);
        if (keys.has(item.key.value)) this.refuse(item.key, `the key ${shownKey(written)} is given twice. Keep one.`);
        keys.add(item.key.value);
      }
      const [expanded, extent] = this.expand(item, level + 1, isPrivate);
      items[index] = expanded;
      size += extent.size;
      depth = Math.max(depth, extent.depth + 1);
    }
    return { size, depth };
  }

  private pair(pair: Pair, level: number, isPrivate: boolean): Extent {
    const name = isScalar(pair.key) ? pair.key.value : undefined;
    // Zod silently drops this key.
    if (name === '__proto__') this.refuse(pair.key, '"__proto__" cannot be a key.');
    const [, key] = this.expand(pair.key, level, isPrivate);
    const [value, { size, depth }] = this.expand(
      pair.value,
      level,
      level === 1 ? PRIVATE_KEYS.includes(name) : isPrivate,
    );
    if (isPrivate && pair.value === null) {
      this.refuse(pair.key, 'this has no value. Write NAME: VALUE, with a value that has a comma in quotes.');
    }
    pair.value = value;
    return { size: key.size + size, depth };
  }

  private refuse(node: unknown, message: string): [unknown, Extent] {
    this.mistakes.push({ offset: (isNode(node) ? node.range?.[0] : undefined) ?? 0, message });
    return [node, NOTHING];
  }
}
