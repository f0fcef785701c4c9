// Bundles the command line, so that it starts faster, and the lab's packages, so that users need not install them.
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { join } from 'node:path';
import { build, type BuildOptions } from 'rolldown';
import { licencesOf } from './licences.js';

interface Lock {
  readonly packages: Readonly<Record<string, { readonly dev?: boolean }>>;
}

const INPUT = './dist/scripts/cli/program.js';
/** This directory is as deep as the input's, so that paths relative to `import.meta.url` stay right. */
const JOINED = 'dist/scripts/joined';

/** Packages with native or WebAssembly parts cannot be copied in. */
const IN_THE_COMMAND = ['commander', 'diff', 'fastest-levenshtein', 'smol-toml', 'yaml', 'zod'];

/** The other commands, and what only a binary plan needs. */
const NOT_FOR_THE_GATE = [/^\.\/commands\/(?!assert-plan\.js)/, /\/workstation\/program\.js$/];
/** The gate needs nothing that this list loads. */
const PROCEDURE_LIST = /procedures\/list\.js$/;

const IMPORTED_PACKAGE = /(?:^(?:import|export) (?!type )(?:[^;']*? from )?|\bimport\()'([\w@][^']*)'/gm;

const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8')) as { dependencies: Record<string, string> };

rmSync(JOINED, { recursive: true, force: true });
const bundles: BuildOptions[] = [
  {
    input: INPUT,
    external: (id, importer) =>
      NOT_FOR_THE_GATE.some((pattern) => pattern.test(id)) || PROCEDURE_LIST.test(importer ?? ''),
    output: { file: 'dist/scripts/cli/gate.cjs', format: 'cjs', codeSplitting: false },
  },
  {
    input: INPUT,
    external: (id) => /^(\.\.\/)+lab\//.test(id) || (/^[\w@]/.test(id) && !IN_THE_COMMAND.includes(packageOf(id))),
    output: { dir: JOINED, format: 'esm' },
  },
  ...labFiles().filter(needsBundling).map(withItsPackages),
];
const built = await Promise.all(bundles.map((options) => build({ ...options, platform: 'node' })));
const modules = built.flatMap(({ output }) =>
  output.flatMap((chunk) => (chunk.type === 'chunk' ? chunk.moduleIds : [])),
);
writeFileSync('dist/licences.txt', licencesOf(modules));
writeFileSync('dist/locked-dependencies.json', JSON.stringify(lockedDependencies()));

function labFiles(): string[] {
  const paths = readdirSync('lab', { recursive: true, encoding: 'utf8' });
  return paths.filter((path) => path.endsWith('.ts')).map((path) => join('lab', path));
}

function needsBundling(file: string): boolean {
  return [...readFileSync(file, 'utf8').matchAll(IMPORTED_PACKAGE)].some(([, id = '']) => isDevelopmentPackage(id));
}

/** Replaces what tsc made of the file. Its imports of our own files and of runtime dependencies stay as they are. */
function withItsPackages(file: string): BuildOptions {
  return {
    input: `./${file}`,
    external: (id, importer, isResolved) =>
      !isResolved && !importer?.includes('/node_modules/') && !isDevelopmentPackage(id),
    makeAbsoluteExternalsRelative: false,
    output: { file: join('dist', file.replace(/\.ts$/, '.js')), format: 'esm', codeSplitting: false },
  };
}

function isDevelopmentPackage(id: string): boolean {
  return /^[\w@]/.test(id) && !isBuiltin(id) && !(packageOf(id) in dependencies);
}

function packageOf(id: string): string {
  return id.split('/', id.startsWith('@') ? 2 : 1).join('/');
}

/** `init` puts these into a new project's lock file, so that it installs the versions that were tested. */
function lockedDependencies(): Lock['packages'] {
  const { packages } = JSON.parse(readFileSync('package-lock.json', 'utf8')) as Lock;
  return Object.fromEntries(Object.entries(packages).filter(([path, { dev }]) => path !== '' && !dev));
}
