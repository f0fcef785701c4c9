import { readdirSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { literalsIn } from '../../model/hcl/literals.js';
import { decodeText } from '../../model/util/decode.js';
import { isSecretName } from '../../model/util/secrets.js';

/** Where a run of Terraform gets its values from, beside the environment. */
export interface Inputs {
  readonly directory: string;
  readonly varFiles?: readonly string[];
  readonly vars?: Readonly<Record<string, string>>;
}

/** The parts of a configuration in which credentials get written. */
const PRIVATE_PATH = /^(variable \S+ default|provider|terraform (backend|cloud))( |$)/;
const EXTRA_VARIABLE = /-var(-file)?[= ]+(?:'([^']*)'|"([^"]*)"|(\S+))/g;

/** Every value that Terraform was given. A name does not tell which of them is a secret. */
export function knownValues({ directory, varFiles = [], vars = {} }: Inputs): string[] {
  const names = orNothing(() => readdirSync(directory));
  const literalsOf = (name: string): ReturnType<typeof literalsIn> =>
    orNothing(() => literalsIn(decodeText(readFileSync(resolve(directory, name))).text));
  const extra = environment(/^TF_CLI_ARGS/)
    .flatMap((args) => [...args.matchAll(EXTRA_VARIABLE)])
    .map(([, file, single, double, bare]) => ({ isFile: file !== undefined, text: single ?? double ?? bare ?? '' }));

  const given = [
    ...Object.values(vars),
    ...environment(/^TF_VAR_/),
    ...extra.flatMap(({ isFile, text }) => (isFile ? [] : text.slice(text.indexOf('=') + 1))),
  ];
  const variableFiles = [
    ...names.filter((name) => /\.tfvars(\.json)?$/.test(name)),
    ...varFiles,
    ...extra.flatMap(({ isFile, text }) => (isFile ? text : [])),
  ];
  const literals = [
    ...given.flatMap((value) => (/^\s*[[{]/.test(value) ? literalsIn(value) : [])),
    ...variableFiles.flatMap(literalsOf),
    ...names
      .filter((name) => /\.(tf|tofu)(\.json)?$/.test(name))
      .flatMap(literalsOf)
      .filter(({ path }) => PRIVATE_PATH.test(path) || isSecretName(path.slice(path.lastIndexOf(' ') + 1)))
      .filter(({ text }) => !/^(\$\{)?(var|local|data|module|each)\./.test(text)),
  ];
  return [...given, ...literals.map(({ text }) => text)];
}

function environment(name: RegExp): string[] {
  return Object.entries(process.env).flatMap(([key, value = '']) => (name.test(key) ? value : []));
}

/** What we cannot read, Terraform could not quote. */
function orNothing<T>(read: () => T[]): T[] {
  try {
    return read();
  } catch {
    return [];
  }
}
