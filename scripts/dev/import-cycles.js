// An ESLint rule. It is JavaScript because the linter must run before anything is built.
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join, posix, relative, sep } from 'node:path';
import ts from 'typescript';

const SOURCE = /\.[jt]s$/;
/** An editor keeps the rule loaded while files change, so what was read is trusted only for this long. */
const FRESH_MS = 5000;

const directories = { type: 'array', items: { type: 'string' } };

/** Refuses import cycles. Imports of types count, and a dynamic `import()` does not. */
export const noImportCycles = {
  meta: {
    type: 'problem',
    schema: [
      {
        type: 'object',
        properties: {
          root: { type: 'string' },
          // No cycle between the files in these directories.
          files: directories,
          // Nor between sibling folders, at any depth, in those of them that are named here too.
          folders: directories,
        },
        required: ['root', 'files', 'folders'],
        additionalProperties: false,
      },
    ],
    messages: {
      files: 'These files import each other: {{cycle}}. Move what they share into a file below them.',
      folders: 'These folders import each other: {{cycle}}. The way back is {{imports}}.',
    },
  },
  create(context) {
    const [options] = context.options;
    const { sourceCode } = context;
    const file = pathIn(options.root, context.filename);
    return {
      Program() {
        const graphs = graphsOf(options);
        for (const { target, start, end } of importsIn(options.root, file, sourceCode.text)) {
          const problem = fileCycle(graphs, file, target) ?? folderCycle(graphs, options, file, target);
          const loc = { start: sourceCode.getLocFromIndex(start), end: sourceCode.getLocFromIndex(end) };
          if (problem) context.report({ loc, ...problem });
        }
      },
    };
  },
};

function fileCycle(graphs, file, target) {
  const way = shortestWay(graphs.files, target, file, () => true);
  return way && { messageId: 'files', data: { cycle: [file, ...way].join(' -> ') } };
}

/** A cycle may lead through files that lie beside the folders, but it takes two folders to make one. */
function folderCycle(graphs, options, file, target) {
  const [from, to] = siblingsOf(options, file, target) ?? [];
  const way = from && isFolder(from) ? shortestWay(graphs.siblings, to, from, isFolder) : undefined;
  if (!way) return undefined;
  const imports = way.slice(1).map((next, index) => graphs.siblings.get(way[index]).get(next));
  return { messageId: 'folders', data: { cycle: [from, ...way].join(' -> '), imports: imports.join(', and ') } };
}

/** The two entries of one directory at which the paths part. A folder's name ends with a slash. */
function siblingsOf({ folders }, ...paths) {
  if (!paths.every((path) => folders.some((folder) => path.startsWith(`${folder}/`)))) return undefined;
  const [from, to] = paths.map((path) => path.split(/(?<=\/)/));
  const depth = from.findIndex((part, index) => part !== to[index]);
  return depth < 0 ? undefined : [from, to].map((parts) => parts.slice(0, depth + 1).join(''));
}

function isFolder(entry) {
  return entry.endsWith('/');
}

/** The shortest path from `start` to `goal` with an entry for which `counts` is true. A file may import itself. */
function shortestWay(graph, start, goal, counts) {
  const queue = [{ way: [start], counted: counts(start) }];
  const seen = new Set();
  for (const { way, counted } of queue) {
    const last = way.at(-1);
    if (last === goal && counted) return way;
    const state = `${counted} ${last}`;
    if (last === goal || seen.has(state)) continue;
    seen.add(state);
    for (const next of graph.get(last)?.keys() ?? []) {
      queue.push({ way: [...way, next], counted: counted || (next !== goal && counts(next)) });
    }
  }
  return undefined;
}

const knownGraphs = new Map();

/** Each graph maps an importer to what it imports, and that to one import that shows it. */
function graphsOf(options) {
  const key = JSON.stringify(options);
  const known = knownGraphs.get(key);
  if (known && Date.now() - known.readAt < FRESH_MS) return known;
  const [files, siblings] = [new Map(), new Map()];
  for (const file of sourcesIn(options)) {
    for (const { target } of importsOnDisk(options.root, file)) {
      const link = (graph, from, to) =>
        graph.set(from, (graph.get(from) ?? new Map()).set(to, `${file} importing ${target}`));
      link(files, file, target);
      const pair = siblingsOf(options, file, target);
      if (pair) link(siblings, ...pair);
    }
  }
  const graphs = { files, siblings, readAt: Date.now() };
  knownGraphs.set(key, graphs);
  return graphs;
}

function sourcesIn({ root, files }) {
  return files
    .flatMap((directory) => readdirSync(join(root, directory), { recursive: true, withFileTypes: true }))
    .filter((entry) => entry.isFile() && SOURCE.test(entry.name))
    .map((entry) => pathIn(root, join(entry.parentPath, entry.name)));
}

const knownImports = new Map();

function importsOnDisk(root, file) {
  const path = join(root, file);
  const { mtimeMs } = statSync(path);
  if (knownImports.get(path)?.mtimeMs !== mtimeMs) {
    knownImports.set(path, { mtimeMs, imports: importsIn(root, file, readFileSync(path, 'utf8')) });
  }
  return knownImports.get(path).imports;
}

/** The project's own files that a text imports or exports from, and where it names each. */
function importsIn(root, file, text) {
  const source = ts.createSourceFile(file, text, ts.ScriptTarget.Latest);
  const imports = [];
  const visit = (node) => {
    const name = ts.isImportTypeNode(node) ? node.argument.literal : node.moduleSpecifier;
    if (name?.text?.startsWith('.')) {
      const written = posix.join(posix.dirname(file), name.text);
      // TypeScript names a module by the file that it compiles to.
      const target = existsSync(join(root, written)) ? written : written.replace(/\.js$/, '.ts');
      imports.push({ target, start: name.getStart(source), end: name.end });
    }
    ts.forEachChild(node, visit);
  };
  visit(source);
  return imports;
}

function pathIn(root, path) {
  return relative(root, path).replaceAll(sep, '/');
}
