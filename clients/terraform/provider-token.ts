// Many modules give the hcloud provider its token in a variable, and it then ignores HCLOUD_TOKEN.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { asObject, asString } from '../../inspector/json.js';
import type { Plan } from '../../inspector/plan.js';
import { literalsIn } from '../../model/hcl/literals.js';
import { decodeText } from '../../model/util/decode.js';
import { Failure } from '../../model/util/errors.js';
import { CONFIGURATION } from './working-directory.js';

/** The variables that a root module's hcloud provider takes its token from. None if it is for another API than ours. */
export function providerTokenVariables(directory: string): string[] {
  const settings = moduleTexts(directory).flatMap(literalsIn);
  if (settings.some(({ path }) => path === 'provider hcloud endpoint')) return [];
  return settings
    .filter(({ path }) => path === 'provider hcloud token')
    .flatMap(({ text }) => /^(?:\$\{)?var\.([\w-]+)\}?$/.exec(text)?.[1] ?? []);
}

/** A read-only token is enough to plan. With several tokens, it is not known which one the server's provider uses. */
export async function requireWritableToken(
  directory: string,
  { variables }: Plan,
  isReadOnly: (token: string) => Promise<boolean>,
): Promise<void> {
  const blocks = moduleTexts(directory).flatMap((text) => text.match(/^\s*provider\s+"?hcloud\b/gm) ?? []);
  const [name = '', ...others] = new Set(providerTokenVariables(directory));
  const token = asString(asObject(variables[name]).value) ?? '';
  if (blocks.length > 1 || others.length > 0 || !/^[!-~]+$/.test(token) || !(await isReadOnly(token))) return;
  throw new Failure(
    `The hcloud provider takes its token from var.${name}, and that one is read-only: it can plan, but not resize a server.\n` +
      'Give that variable a token with Read & Write permission, then run this again.',
  );
}

function moduleTexts(directory: string): string[] {
  return readdirSync(directory)
    .filter((name) => CONFIGURATION.test(name))
    .map((name) => join(directory, name))
    .filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile())
    .map((path) => decodeText(readFileSync(path)).text);
}
