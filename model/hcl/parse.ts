import { createRequire } from 'node:module';
import type { Node } from 'web-tree-sitter';
import { type Block, type Entry, type Expression, type Span, stringFrom } from './syntax.js';

/** Gives a file as a block without a header. What it cannot read becomes a call of no function, whose value is unknown. */
export type ParseHcl = (text: string) => Block;

const GRAMMAR = '@tree-sitter-grammars/tree-sitter-hcl/tree-sitter-hcl.wasm';
const PUNCTUATION = /^(comment|strip_marker|.*_(start|end))$/;

let loading: Promise<ParseHcl> | undefined;

/** The parser is WebAssembly, and is loaded only by the commands that have an edit to find. */
export function loadParser(): Promise<ParseHcl> {
  return (loading ??= import('web-tree-sitter').then(async ({ Language, Parser }) => {
    await Parser.init();
    const language = await Language.load(createRequire(import.meta.url).resolve(GRAMMAR));
    const parser = new Parser().setLanguage(language);
    return (text) => {
      const tree = parser.parse(text);
      if (!tree) throw new TypeError('The HCL parser has no language.');
      try {
        return blockOf(tree.rootNode);
      } finally {
        tree.delete();
      }
    };
  }));
}

function partsOf(node: Node | undefined): Node[] {
  return node?.namedChildren.filter(({ type }) => !PUNCTUATION.test(type)) ?? [];
}

function spanOf({ startIndex, endIndex }: Node): Span {
  return { start: startIndex, end: endIndex };
}

function blockOf(node: Node): Block {
  const parts = partsOf(node);
  const labels = parts.filter(({ type }) => type === 'identifier' || type === 'string_lit');
  const members = partsOf(parts.find(({ type }) => type === 'body'));
  return {
    ...spanOf(node),
    header: labels.map(({ text }) => text.replaceAll('"', '')).join(' '),
    entries: members.filter(({ type }) => type === 'attribute').flatMap(entryOf),
    blocks: members.filter(({ type }) => type === 'block').map(blockOf),
  };
}

function entryOf(node: Node): Entry[] {
  const [key, value] = partsOf(node);
  if (!key || !value) return [];
  const isBare = /^[\p{ID_Start}_][\p{ID_Continue}-]*$/u.test(key.text);
  return [{ ...spanOf(node), key: isBare ? wordOf(key) : expressionOf(key), value: expressionOf(value) }];
}

function wordOf(node: Node, value: string | number = node.text): Expression {
  return { ...spanOf(node), kind: 'literal', value };
}

function expressionOf(node: Node): Expression {
  const span = spanOf(node);
  const parts = partsOf(node);
  const call = (name: string, items: Expression[]): Expression => ({ ...span, kind: 'call', name, items });
  if (node.hasError) return call('', []);
  switch (node.type) {
    case 'numeric_lit':
      return wordOf(node, Number(node.text));
    case 'bool_lit':
    case 'null_lit':
      return { ...span, kind: 'literal', value: node.type === 'null_lit' ? null : node.text === 'true' };
    case 'string_lit':
      return wordOf(node, stringFrom(node.text.slice(1, -1)));
    case 'template_literal':
      return wordOf(node, stringFrom(node.text));
    case 'quoted_template':
      return { ...span, kind: 'template', items: parts.map(expressionOf) };
    case 'variable_expr':
      return { ...span, kind: 'name', name: node.text };
    case 'tuple':
      return { ...span, kind: 'tuple', items: parts.map(expressionOf) };
    case 'object':
      return { ...span, kind: 'object', entries: parts.flatMap(entryOf) };
    case 'function_call': {
      const given = partsOf(parts[1]);
      const items = given.filter(({ type }) => type === 'expression').map(expressionOf);
      return { ...span, kind: 'call', name: parts[0]?.text ?? '', items, spread: items.length < given.length };
    }
    case 'conditional':
      return call('?', parts.map(expressionOf));
    case 'unary_operation':
    case 'binary_operation':
      return call(
        node.children.find(({ isNamed, type }) => !isNamed && !'()'.includes(type))?.type ?? '',
        termsOf(parts),
      );
    case 'for_tuple_expr':
    case 'for_object_expr':
      return loopOf(span, parts) ?? call('', []);
    case 'heredoc_template':
    case 'template_directive':
      return call('', []);
    default: {
      const [term] = termsOf(parts);
      if (!term) return call('', []);
      // An object's span must end with its brace. Any other takes in its parentheses, so that it can be replaced whole.
      return term.kind === 'object' || node.type !== 'expression' ? term : { ...term, ...span };
    }
  }
}

/** The grammar gives `a.b[0]` as three siblings. */
function termsOf(parts: readonly Node[]): Expression[] {
  const terms: Expression[] = [];
  for (const part of parts) {
    const of = ['get_attr', 'index', 'splat'].includes(part.type) ? terms.pop() : undefined;
    const span = { start: of?.start ?? 0, end: part.endIndex };
    if (!of) terms.push(expressionOf(part));
    else if (part.type !== 'splat') terms.push({ ...span, kind: 'get', of, key: accessOf(part) });
    else terms.push({ ...span, kind: 'splat', of, keys: partsOf(partsOf(part)[0]).map(accessOf) });
  }
  return terms;
}

function accessOf(node: Node): Expression {
  const [inner = node] = partsOf(node);
  if (inner.type === 'identifier') return wordOf(inner);
  return inner.type === 'legacy_index' ? wordOf(inner, Number(inner.text.slice(1))) : expressionOf(inner);
}

function loopOf(span: Span, parts: readonly Node[]): Expression | undefined {
  const ofType = (nodes: readonly Node[], type: string): Node[] => nodes.filter((node) => node.type === type);
  const intro = partsOf(parts[0]);
  const [valueName, keyName] = ofType(intro, 'identifier').reverse();
  const [over] = ofType(intro, 'expression').map(expressionOf);
  const [value, key] = ofType(parts, 'expression').map(expressionOf).reverse();
  const [condition] = partsOf(ofType(parts, 'for_cond')[0]).map(expressionOf);
  if (!valueName || !over || !value) return undefined;
  const groups = ofType(parts, 'ellipsis').length > 0;
  return {
    ...span,
    kind: 'for',
    keyName: keyName?.text,
    valueName: valueName.text,
    over,
    key,
    value,
    condition,
    groups,
  };
}
