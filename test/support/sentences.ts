// What each command can say, found by following its source from declaration to declaration.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import ts from 'typescript';
import { ROOT } from './command.js';

export interface Sentence {
  /** With `…` for whatever is filled in. */
  text: string;
  file: string;
  line: number;
  /** The source of the function or constant that holds it. */
  context: string;
}

interface Declaration {
  sentences: Sentence[];
  uses: [file: string, name: string][];
}

/** They load every command or procedure, of which a run takes one. */
const LISTS = ['scripts/cli/commands.ts', 'runbooks/procedures/list.ts'];
/** What is passed to these is help, which the manual's test holds to the parser. */
const HELP = /^(option|Option|argument|addHelpText|description|addEditOptions|subcommand)$/;
const EVERYTHING = '*';

const parsed = new Map<string, Map<string, Declaration>>();

/** The strings in a top-level declaration, and in all that it refers to. */
export function sentencesFrom(file: string, name: string): Sentence[] {
  const seen = new Set<Declaration>();
  const visit = (path: string, wanted: string): void => {
    for (const [own, declaration] of declarationsIn(path)) {
      if ((own !== wanted && wanted !== EVERYTHING) || seen.has(declaration)) continue;
      seen.add(declaration);
      for (const use of declaration.uses) visit(...use);
    }
  };
  visit(file, name);
  if (seen.size === 0) throw new Error(`${file} declares no ${name}`);
  return [...seen].flatMap(({ sentences }) => sentences);
}

function declarationsIn(file: string): Map<string, Declaration> {
  const known = parsed.get(file);
  if (known) return known;
  const source = ts.createSourceFile(file, readFileSync(join(ROOT, file), 'utf8'), ts.ScriptTarget.Latest, true);
  const resolve = (specifier: ts.Node | undefined): string | undefined => {
    if (!specifier || !ts.isStringLiteral(specifier) || !specifier.text.startsWith('.')) return undefined;
    const path = join(dirname(file), specifier.text.replace(/\.js$/, '.ts'));
    return existsSync(join(ROOT, path)) ? path : undefined;
  };
  const declarations = new Map<string, Declaration>();
  const imported = new Map<string, [string, string]>();
  const nodes = new Map<string, ts.Node>();
  for (const statement of source.statements) {
    if (ts.isImportDeclaration(statement) || ts.isExportDeclaration(statement)) {
      const from = resolve(statement.moduleSpecifier);
      const names = ts.isImportDeclaration(statement) ? statement.importClause?.namedBindings : statement.exportClause;
      for (const { name, propertyName = name } of from && names && 'elements' in names ? names.elements : []) {
        imported.set(name.text, [from!, propertyName.text]);
        declarations.set(name.text, { sentences: [], uses: [[from!, propertyName.text]] });
      }
    } else if (ts.isVariableStatement(statement)) {
      for (const node of statement.declarationList.declarations) nodes.set(node.name.getText(), node);
    } else if ((ts.isFunctionDeclaration(statement) || ts.isClassDeclaration(statement)) && statement.name) {
      nodes.set(statement.name.text, statement);
    }
  }
  for (const [name, top] of nodes) {
    const declaration: Declaration = { sentences: [], uses: [] };
    const context = top.getText();
    const visit = (node: ts.Node): void => {
      if (ts.isTypeNode(node) && !ts.isExpressionWithTypeArguments(node)) return;
      if (ts.isCallExpression(node) || ts.isNewExpression(node)) {
        const callee = ts.isPropertyAccessExpression(node.expression) ? node.expression.name : node.expression;
        if (HELP.test(callee.getText())) return visit(node.expression);
        const loaded = callee.kind === ts.SyntaxKind.ImportKeyword && resolve(node.arguments?.[0]);
        if (loaded && !LISTS.includes(file)) declaration.uses.push([loaded, EVERYTHING]);
      }
      const isKey = ts.isPropertyAccessExpression(node.parent) || ts.isPropertyAssignment(node.parent);
      if (ts.isIdentifier(node) && !(isKey && (node.parent as ts.NamedDeclaration).name === node)) {
        if (nodes.has(node.text) || imported.has(node.text)) declaration.uses.push([file, node.text]);
      }
      const text = textOf(node);
      const line = () => source.getLineAndCharacterOfPosition(node.getStart()).line + 1;
      if (text !== undefined) declaration.sentences.push({ text, file, line: line(), context });
      ts.forEachChild(node, visit);
    };
    visit(top);
    declarations.set(name, declaration);
  }
  parsed.set(file, declarations);
  return declarations;
}

function textOf(node: ts.Node): string | undefined {
  if (ts.isStringLiteralLike(node)) return node.text;
  if (!ts.isTemplateExpression(node)) return undefined;
  return [node.head, ...node.templateSpans.map(({ literal }) => literal)].map(({ text }) => text).join('…');
}
