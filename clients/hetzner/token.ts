import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { parse, TomlError } from 'smol-toml';
import { z } from 'zod';
import { decodeText } from '../../model/util/decode.js';
import { UsageError } from '../../model/util/errors.js';
import { listed, printable } from '../../model/util/text.js';

/** A project's token, and the API that it is for. */
export interface Credentials {
  readonly token: string;
  readonly endpoint: string;
  /** The context of the hcloud CLI that has the token. None if that is HCLOUD_TOKEN. */
  readonly context?: { readonly name: string; readonly file: string };
}

const DEFAULT_ENDPOINT = 'https://api.hetzner.cloud/v1';
const EXPORT_ONE = "Export an API token of the cluster's Hetzner project (Console > Security > API tokens)";

const preferencesSchema = z.object({ endpoint: z.string().optional() }).optional();
const cliSchema = z.object({
  active_context: z.string().default(''),
  preferences: preferencesSchema,
  contexts: z
    .array(z.object({ name: z.string(), token: z.string().default(''), preferences: preferencesSchema }))
    .default([]),
});

/** The variables that the Terraform provider reads; or else the hcloud CLI's active context, found as that finds it. */
export function findCredentials(env: NodeJS.ProcessEnv = process.env): Credentials {
  const { HCLOUD_TOKEN: given = '', HCLOUD_ENDPOINT: named = '' } = env;
  const found: Credentials = given === '' ? fromContext(env) : { token: given, endpoint: DEFAULT_ENDPOINT };
  const endpoint = (named === '' ? found.endpoint : named).replace(/\/+$/, '');
  if (!/^[!-~]+$/.test(found.token)) {
    const remedy = found.context ? `Correct it in ${found.context.file}` : 'Export it again';
    const subject = found.context ? `HCLOUD_TOKEN is not set, and ${tokenName(found)} is empty or` : 'HCLOUD_TOKEN';
    throw new UsageError(`${subject} holds a space, a line break or another stray character. ${remedy}.`);
  }
  if (!/^https?:\/\//.test(endpoint) || !URL.canParse(endpoint)) {
    const subject = named === '' ? `The endpoint in ${String(found.context?.file)}` : 'HCLOUD_ENDPOINT';
    throw new UsageError(`${subject} is not a URL. Unset it, or give one like ${DEFAULT_ENDPOINT}.`);
  }
  return { ...found, endpoint };
}

export function tokenName({ context }: Credentials): string {
  return context ? `the token of the hcloud context "${printable(context.name)}"` : 'HCLOUD_TOKEN';
}

/** The token decides which project is worked on, so one that the operator did not export is announced. */
export function tokenNotice(credentials: Credentials): string | undefined {
  const { context } = credentials;
  return context && `HCLOUD_TOKEN is not set, so ${tokenName(credentials)} is used, from ${context.file}.`;
}

/** What a Terraform provider must find in its environment to use the same token. */
export function providerEnvironment({ context, token, endpoint }: Credentials): Record<string, string> {
  return context ? { HCLOUD_TOKEN: token, HCLOUD_ENDPOINT: endpoint } : {};
}

function fromContext(env: NodeJS.ProcessEnv): Credentials {
  const { HCLOUD_CONFIG: path = '', HCLOUD_CONTEXT: chosen = '', HOME: home = homedir() } = env;
  // The CLI does not follow XDG_CONFIG_HOME, and has the same place on macOS.
  const file = path === '' ? join(home, '.config/hcloud/cli.toml') : path;
  const { active_context: active, contexts, preferences } = readCliFile(file);
  const name = chosen === '' ? active : chosen;
  const context = contexts.find((each) => each.name === name);
  if (context) {
    const endpoint = context.preferences?.endpoint ?? preferences?.endpoint ?? DEFAULT_ENDPOINT;
    return { token: context.token, endpoint, context: { name, file } };
  }
  const lacking = name === '' ? 'no active context' : `no context "${printable(name)}"`;
  const names = listed(contexts.map((each) => printable(each.name)));
  const other =
    contexts.length > 0 ? `name a context with HCLOUD_CONTEXT: ${names}` : 'run "hcloud context create NAME"';
  throw new UsageError(
    `HCLOUD_TOKEN is not set, and the hcloud CLI has ${lacking} in ${file}. Nothing was changed.\n${EXPORT_ONE}, or ${other}.`,
  );
}

function readCliFile(file: string): z.output<typeof cliSchema> {
  try {
    return cliSchema.parse(parse(decodeText(readFileSync(file)).text));
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === 'ENOENT') return cliSchema.parse({});
    // The parser's own message quotes the lines around the mistake, and those hold tokens.
    const unparsed = error instanceof TomlError ? `is not valid TOML at line ${error.line}` : undefined;
    const problem = unparsed ?? (code ? `cannot be read (${code})` : 'does not list contexts with a name and a token');
    throw new UsageError(
      `HCLOUD_TOKEN is not set, and the hcloud CLI's ${file} ${problem}. Nothing was changed.\n${EXPORT_ONE}, or correct that file.`,
    );
  }
}
