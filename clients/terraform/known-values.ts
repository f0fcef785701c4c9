import { readdirSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { literalsIn } from '../../model/hcl/literals.js';
import { decodeText } from '../../model/util/decode.js';
import { isSecretName } from '../../model/util/secrets.js';
import { splitVariables } from './cli-args.js';

/** Where a run of Terraform gets its values from, beside the environment. */
interface Inputs {
  readonly directory: string;
  /** As `-var=NAME=VALUE` and `-var-file=FILE`. */
  readonly flags: readonly string[];
  /** Any further data, such as Terragrunt's inputs. */
  readonly given?: unknown;
}

/** The parts of a configuration in which credentials get written. */
const PRIVATE_PATH = /^(variable \S+ default|provider|terraform (backend|cloud|encryption)|inputs|remote_state)( |$)/;

/** Every value that Terraform was given. A name does not tell which of them is a secret. */
export function knownValues({ directory, flags, given: further }: Inputs): string[] {
  const names = orNothing(() => readdirSync(directory));
  const literalsOf = (name: string): ReturnType<typeof literalsIn> =>
    orNothing(() => literalsIn(decodeText(readFileSync(resolve(directory, name))).text));
  const { varFiles, vars } = splitVariables(flags);
  const given = [...vars.map(([, value]) => value), ...environment(/^TF_VAR_/), ...stringsIn(further)];
  const variableFiles = [...names.filter((name) => /\.tfvars(\.json)?$/.test(name)), ...varFiles];
  const literals = [
    ...given.flatMap((value) => (/^\s*[[{]/.test(value) ? literalsIn(value) : [])),
    ...variableFiles.flatMap(literalsOf),
    ...names
      .filter((name) => /(\.(tf|tofu)|^terragrunt\.hcl)(\.json)?$/.test(name))
      .flatMap(literalsOf)
      .filter(({ path }) => PRIVATE_PATH.test(path) || isSecretName(path.slice(path.lastIndexOf(' ') + 1)))
      .filter(({ text }) => !/^(\$\{)?(var|local|data|module|each)\./.test(text)),
  ];
  return [...given, ...literals.map(({ text }) => text)];
}

function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}

function environment(name: RegExp): string[] {
  return Object.entries(process.env).flatMap(([key, value = '']) => (name.test(key) ? value : []));
}

/** A file that we cannot read is skipped: Terraform could not read it either, so its errors cannot quote it. */
function orNothing<T>(read: () => T[]): T[] {
  try {
    return read();
  } catch {
    return [];
  }
}
