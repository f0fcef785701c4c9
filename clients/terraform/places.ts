import { readdirSync, readFileSync, realpathSync } from 'node:fs';
import { basename, join, relative, resolve, sep } from 'node:path';
import { z } from 'zod';
import { literal } from '../../model/hcl/edit.js';
import type { Places, Rewrite, SourceFile } from '../../model/hcl/places.js';
import { decodeText } from '../../model/util/decode.js';
import { Failure, messageOf } from '../../model/util/errors.js';
import { parseJson } from '../../model/util/json.js';
import { encodeLike, replaceFile } from '../workstation/replace-file.js';
import type { Unit } from './terragrunt.js';
import { CONFIGURATION, dataDirectoryOf } from './working-directory.js';

const OVERRIDE = /(^|_)override\.(tf|tofu)(\.json)?$/;
const DOWNLOADED = /(^|[/\\])\.(terraform|terragrunt-cache)[/\\]/;

const manifestSchema = z.object({ Modules: z.array(z.object({ Key: z.string(), Dir: z.string() })) });

/** `variableFlags` are `-var=NAME=VALUE` and `-var-file=FILE`, in the order in which Terraform gets them. */
export function openPlaces(directory: string, variableFlags: readonly string[], program: string, unit?: Unit): Places {
  const root = realpathSync(directory);
  // Terragrunt runs Terraform in a copy of the module, with the unit's own files laid over that.
  const working = unit?.workingDirectory ?? root;
  const dataDirectory = dataDirectoryOf(working);
  const originals = new Map<string, Buffer | undefined>();
  const bytesOf = (path: string): Buffer | undefined => {
    if (!originals.has(path))
      originals.set(
        path,
        orNothing(() => readFileSync(path)),
      );
    return originals.get(path);
  };
  const isDownloaded = (real: string): boolean =>
    DOWNLOADED.test(relative(root, real)) || real.startsWith(dataDirectory + sep);
  const read = (path: string, owner: SourceFile['owner']): SourceFile[] => {
    // Terraform has just read all that matters, so a file that cannot be read is something like an editor's dangling link.
    const bytes = bytesOf(path);
    if (!bytes) return [];
    return [
      {
        name: relative(root, path),
        text: decodeText(bytes).text,
        owner: isDownloaded(realpathSync(path)) ? 'foreign' : owner,
      },
    ];
  };
  const ownerBelow = (path: string, owner: SourceFile['owner']): SourceFile['owner'] =>
    relative(root, orNothing(() => realpathSync(path)) ?? path).startsWith('..') ? 'foreign' : owner;
  const pathsIn = (...directories: string[]): string[] => {
    const paths = directories.flatMap((each) =>
      (orNothing(() => readdirSync(each)) ?? []).map((name) => [name, join(each, name)] as const),
    );
    return [...new Map(paths)].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, path]) => path);
  };
  const rootPaths = pathsIn(working, root);

  const modules = new Map<string, SourceFile[]>();
  const configurationFiles = (module: string): SourceFile[] => {
    const place = resolve(working, module);
    const owner = module === '.' ? 'root' : 'module';
    const paths = inLoadOrder(module === '.' ? rootPaths : pathsIn(place), /tofu/i.test(basename(program)));
    // Environments often share a .tf through links, so each file counts where it really is.
    return paths.flatMap((path) => read(path, ownerBelow(path, owner)));
  };
  const matching = (pattern: RegExp): string[] => rootPaths.filter((path) => pattern.test(basename(path)));
  const variableFiles = [
    ...Object.entries(process.env).flatMap(([name, value = '']) =>
      name.startsWith('TF_VAR_')
        ? given(`the environment, ${name}`, 'export TF_VAR_', name.slice('TF_VAR_'.length), value)
        : [],
    ),
    ...[...matching(/^terraform\.tfvars(\.json)?$/), ...matching(/\.auto\.tfvars(\.json)?$/)].flatMap((path) =>
      read(path, 'root'),
    ),
    ...variableFlags.flatMap((flag) => {
      const [, file, name = '', value = ''] = /^-var-file=(.*)|^-var=([^=]*)=?(.*)/s.exec(flag) ?? [];
      if (file === undefined)
        return given(`the command line, or terraform.vars of rescale.yaml, for ${name}`, '--var ', name, value);
      return read(matching(/./).find((path) => basename(path) === file) ?? resolve(working, file), 'root');
    }),
  ];
  const [unitFile] = unit ? read(join(root, 'terragrunt.hcl'), 'root') : [];

  const encode = ({ file, text }: Rewrite): { path: string; before: Buffer; content: Buffer } => {
    const path = resolve(root, file.name);
    const before = originals.get(path);
    if (!before || file.owner === 'foreign')
      throw new TypeError(`${file.name} is not a file that k3s-rescale may edit.`);
    return { path, before, content: encodeLike(path, before, text) };
  };
  return {
    configurationFiles: (module) =>
      modules.get(module) ?? modules.set(module, configurationFiles(module)).get(module) ?? [],
    variableFiles,
    inputs: unit && unitFile && { file: unitFile, values: unit.inputs },
    installed: (key) =>
      parseJson(bytesOf(join(dataDirectory, 'modules/modules.json'))?.toString() ?? '', manifestSchema)?.Modules.find(
        ({ Key }) => Key === key,
      )?.Dir,
    dataFile: (name) => read(resolve(working, name), ownerBelow(resolve(working, name), 'root'))[0],
    pathOf: ({ name }) => resolve(root, name),
    encode,
    save: (rewrites, { keep }) => saveAll(rewrites.map(encode), keep),
  };
}

function saveAll(files: readonly { path: string; before: Buffer; content: Buffer }[], keep: boolean): () => void {
  const saved: (typeof files)[number][] = [];
  const putBack = (): void => {
    process.off('exit', putBack);
    const problems = saved.splice(0).flatMap(({ path, before, content }) => {
      try {
        replaceFile(path, content, before);
        return [];
      } catch (error) {
        return messageOf(error);
      }
    });
    if (problems.length > 0)
      throw new Failure(
        `An edit by k3s-rescale could not be undone. Check it before you deploy. ${problems.join(' ')}`,
      );
  };
  // A second Ctrl-C runs no `finally`.
  if (!keep) process.on('exit', putBack);
  try {
    for (const file of files) {
      replaceFile(file.path, file.before, file.content);
      saved.push(file);
    }
  } catch (error) {
    putBack();
    throw error;
  }
  return putBack;
}

/** OpenTofu reads a .tofu file in place of the .tf of the same name, and Terraform reads none. */
function inLoadOrder(paths: readonly string[], isTofu: boolean): string[] {
  const isRead = (path: string): boolean => {
    const asTofu = path.replace(/\.tf(\.json)?$/, '.tofu$1');
    return asTofu === path ? isTofu : !isTofu || !paths.includes(asTofu);
  };
  const rank = (path: string): number => Number(OVERRIDE.test(basename(path)));
  return paths.filter((path) => CONFIGURATION.test(basename(path)) && isRead(path)).sort((a, b) => rank(a) - rank(b));
}

function given(place: string, prefix: string, name: string, value: string): SourceFile {
  return {
    name: place,
    owner: 'given',
    prefix,
    text: `${name} = ${/^\s*[[{]/.test(value) ? value : literal(value)}\n`,
  };
}

function orNothing<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
