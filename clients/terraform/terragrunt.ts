// Terragrunt runs Terraform in a copy of the module, with inputs, arguments and hooks of its own. Every subcommand that we
// run is one of its shortcuts, which old and new releases take alike, with no `run --`.
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { z } from 'zod';
import { unboxed } from '../../model/hcl/diagnostics.js';
import { Failure, UsageError } from '../../model/util/errors.js';
import { parseJson } from '../../model/util/json.js';
import { variablesAmong } from './cli-args.js';

export const UNIT_FILE = 'terragrunt.hcl';

export type Environment = Readonly<Record<string, string | undefined>>;

/** What a directory's terragrunt.hcl comes to, with all that it includes. */
export interface Unit {
  /** Where Terraform runs, which is mostly in Terragrunt's cache. */
  readonly workingDirectory: string;
  /** `terraform`, `tofu` or a path. */
  readonly program: string;
  readonly inputs: Readonly<Record<string, unknown>>;
  /** The variable flags of `extra_arguments`. Terragrunt holds them back from an apply of a saved plan. */
  readonly variables: readonly string[];
  /** Their `env_vars`, which it gives only to the subcommands that they list. */
  readonly envVars: Environment;
  /** The environment in which this release of Terragrunt works as we need. */
  readonly settings: Environment;
}

/** The command line was renamed in 0.77 and 0.78, and each release warns of the other's names or lacks them. */
const CURRENT = {
  info: ['info', 'print'],
  render: (file: string) => ['render', '--json', '--write', '--out', file],
  env: {
    TG_TF_FORWARD_STDOUT: 'true',
    TG_LOG_LEVEL: 'error',
    // A failed apply is followed by a look at the server and a new plan, which only we can do.
    TG_NO_AUTO_RETRY: 'true',
    // With no terminal it answers yes to its own questions, and a command that reads must not touch the state's bucket.
    TG_BACKEND_REQUIRE_BOOTSTRAP: 'true',
    TG_DISABLE_BUCKET_UPDATE: 'true',
  },
};
const OLDER = {
  info: ['terragrunt-info'],
  render: (file: string) => ['render-json', '--terragrunt-json-out', file],
  env: {
    TERRAGRUNT_FORWARD_TF_STDOUT: 'true',
    TERRAGRUNT_LOG_LEVEL: 'error',
    TERRAGRUNT_NO_AUTO_RETRY: 'true',
    TERRAGRUNT_FAIL_ON_STATE_BUCKET_CREATION: 'true',
    TERRAGRUNT_DISABLE_BUCKET_UPDATE: 'true',
  },
};
/**
 * These variables would change the form of Terragrunt's output. With colours off, it also puts `-no-color` after the
 * plan file, and then overlooks that file.
 */
const OF_OUTPUT = /^(TG|TERRAGRUNT)_(\w*LOG\w*|NO_COLOR)$/;
const LOG_PREFIX = /^\d\d:\d\d:\d\d\.\d+ [A-Z]+ +/;

const list = z.array(z.string()).nullish();
const extraSchema = z.object({
  commands: z.array(z.string()),
  arguments: list,
  required_var_files: list,
  optional_var_files: list,
  env_vars: z.record(z.string(), z.string()).nullish(),
});
const renderedSchema = z.object({
  inputs: z.record(z.string(), z.unknown()).nullish(),
  terraform: z.object({ extra_arguments: z.record(z.string(), extraSchema).nullish() }).nullish(),
});
const infoSchema = z.union([
  z.object({ working_dir: z.string(), terraform_binary: z.string() }),
  z
    .object({ WorkingDir: z.string(), TerraformBinary: z.string() })
    .transform((info) => ({ working_dir: info.WorkingDir, terraform_binary: info.TerraformBinary })),
]);

export function isTerragrunt(program: string): boolean {
  return /terragrunt/i.test(basename(program));
}

/** Asks Terragrunt, through `run`. `scratchFile` must be private: the inputs are written to it. */
export async function readUnit(
  directory: string,
  scratchFile: string,
  run: (args: readonly string[], env: Environment) => Promise<string>,
): Promise<Unit> {
  const names = Object.keys(process.env).filter((name) => OF_OUTPUT.test(name));
  const cleared = Object.fromEntries(names.map((name) => [name, undefined]));
  // The dialect is told from the help text, because some builds give their version as "latest".
  const dialect = /^ +render /m.test(await run(['--help'], cleared)) ? CURRENT : OLDER;
  const env = { ...cleared, ...dialect.env };
  await run(dialect.render(scratchFile), env);
  const rendered = parseJson(existsSync(scratchFile) ? readFileSync(scratchFile, 'utf8') : '', renderedSchema);
  rmSync(scratchFile, { force: true });
  const info = parseJson(documentIn(await run(dialect.info, env), /"(working_dir|WorkingDir)"/), infoSchema);
  if (!rendered || !info) {
    throw new Failure(
      `Terragrunt did not describe the unit in ${directory} as expected. Nothing was changed.\nName the directory of the cluster's own ${UNIT_FILE} with --dir, and use Terragrunt 0.67 or later.`,
    );
  }
  const extras = Object.entries(rendered.terraform?.extra_arguments ?? {});
  for (const [name, extra] of extras) requireFitForSavedPlan(name, extra);
  const deploying = extras.flatMap(([, extra]) =>
    extra.commands.some((each) => /^(plan|apply)$/.test(each)) ? extra : [],
  );
  return {
    workingDirectory: info.working_dir,
    program: info.terraform_binary,
    inputs: rendered.inputs ?? {},
    variables: deploying.flatMap((extra) => variablesOf(extra, directory)),
    envVars: deploying.reduce<Environment>((all, extra) => ({ ...all, ...extra.env_vars }), {}),
    settings: env,
  };
}

function variablesOf(extra: z.output<typeof extraSchema>, directory: string): string[] {
  const present = (extra.optional_var_files ?? []).filter((file) => existsSync(resolve(directory, file)));
  const files = [...(extra.required_var_files ?? []), ...present];
  return [...variablesAmong(extra.arguments ?? []), ...files.map((file) => `-var-file=${file}`)];
}

/** Terragrunt drops a `-var` beside a saved plan, but not the word after it. That would show only once the server is off. */
function requireFitForSavedPlan(name: string, { commands, arguments: words }: z.output<typeof extraSchema>): void {
  const flag = commands.includes('apply') && words?.find((word) => /^-var(-file)?$/.test(word));
  if (!flag) return;
  throw new UsageError(
    `Terragrunt cannot apply a saved plan while extra_arguments "${name}" has "${flag}" and its value as two words. Nothing was changed.\n` +
      `Write them as one, "${flag}=${flag === '-var' ? 'NAME=VALUE' : 'FILE'}", then run this again.`,
  );
}

/** The JSON document with this key, out of an output to which hooks and `run_cmd` have added theirs. Empty if there is none. */
export function documentIn(output: string, key: RegExp): string {
  const documents = output.match(/^\{\r?\n[^]*?^\}|\{".*\}(?=\r?$)/gm) ?? [];
  return documents.findLast((each) => key.test(each)) ?? '';
}

/** Terraform's own errors, where it had any: Terragrunt repeats those, with a command line that may hold secrets. */
export function errorsIn(stderr: string): string {
  const lines = unboxed(stderr).split('\n');
  const first = lines.findIndex((line) => line.startsWith('Error'));
  const repeated = lines.findIndex((line, index) => index > first && LOG_PREFIX.test(line));
  if (first >= 0) return lines.slice(0, repeated < 0 ? undefined : repeated).join('\n');
  // Its own errors quote terragrunt.hcl, with no empty line to show where the quotation ends.
  return lines
    .map((line) => line.replace(LOG_PREFIX, '').replace(/(Failed to execute "\S+) .*" in /, '$1 …" in '))
    .filter((line) => line.trim() !== '' && !/^\s*\d+: |^\s*with \S+ (as|set to) /.test(line))
    .join('\n');
}
