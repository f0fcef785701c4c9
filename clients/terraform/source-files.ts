import { readdirSync, readFileSync } from 'node:fs';
import { relative, resolve } from 'node:path';
import { decodeText } from '../../model/util/decode.js';
import type { Places, SourceFile } from '../../model/hcl/places.js';

/** Reads the root module's files, only to tell the operator in which of them a value is written. */
export function readPlaces(directory: string, varFiles: readonly string[] = [], vars: object = {}): Places {
  const names = readdirSync(directory).sort();
  const matching = (pattern: RegExp): string[] => names.filter((name) => pattern.test(name));
  const read = (name: string): SourceFile[] => {
    const path = resolve(directory, name);
    try {
      return [{ name: relative(directory, path), text: decodeText(readFileSync(path)).text }];
    } catch {
      // Terraform has just read all that matters, so this is something like an editor's dangling link.
      return [];
    }
  };
  const automatic = [...matching(/^terraform\.tfvars(\.json)?$/), ...matching(/\.auto\.tfvars(\.json)?$/)];
  return {
    configurationFiles: matching(/\.(tf|tofu)$/).flatMap(read),
    variableFiles: [...automatic, ...varFiles].flatMap(read),
    flags: Object.keys(vars),
    environment: Object.keys(process.env).flatMap((name) => /^TF_VAR_(.+)/.exec(name)?.[1] ?? []),
  };
}
