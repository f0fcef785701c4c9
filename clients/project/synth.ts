import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { z } from 'zod';
import { withoutValues } from '../../model/hcl/diagnostics.js';
import { decodeText } from '../../model/util/decode.js';
import { MINUTE } from '../../model/util/duration.js';
import { UsageError } from '../../model/util/errors.js';
import { variableFlags, type Variables } from '../terraform/cli-args.js';
import { knownValues } from '../terraform/known-values.js';
import { runProgram, shellQuote } from '../workstation/program.js';

/** A program that writes Terraform configuration. */
export interface SynthApp {
  readonly command: string;
  readonly project: string;
  readonly output: string;
  readonly context: Readonly<Record<string, unknown>>;
}

/** A line of the app with the marks under it, as Node, tsc and Python print one; or a line of a numbered code frame. */
const QUOTED_CODE = /^.*\n[ \t|]*[\^~]+ *$\n?|^[ >]*\d+ \|.*\n?/gm;

const cdktfSchema = z.object({
  app: z.string().optional(),
  output: z.string().default('cdktf.out'),
  context: z.record(z.string(), z.unknown()).default({}),
});
const manifestSchema = z.object({ stacks: z.record(z.string(), z.object({ workingDirectory: z.string() })) });

/** The project's own command, else the app of its cdktf.json, else ours for its cluster.yaml. None for plain Terraform. */
export function findSynthApp(project: string, own: string | undefined, hasClusterFile: boolean): SynthApp | undefined {
  const { app, output, context } = readJson(join(project, 'cdktf.json'), cdktfSchema) ?? cdktfSchema.parse({});
  const ours = [process.execPath, fileURLToPath(new URL('../../main.js', import.meta.url))].map(shellQuote).join(' ');
  const command = own ?? app ?? (hasClusterFile ? ours : undefined);
  return command === undefined ? undefined : { command, project, output: resolve(project, output), context };
}

/** Runs the app as `cdktf synth` would, in a fraction of the time and without cdktf-cli. */
export async function synthesise(
  { command, project, output, context }: SynthApp,
  options: Variables & {
    terraform?: string;
    dir?: string;
    onCommand?: (argv: readonly string[]) => void;
  },
): Promise<void> {
  const env = {
    CDKTF_OUTDIR: output,
    CDKTF_CONTEXT_JSON: JSON.stringify(context),
    TERRAFORM_BINARY_NAME: options.terraform,
  };
  const run = { cwd: project, env, timeoutMs: 10 * MINUTE, onCommand: options.onCommand };
  const { code, stdout, stderr } = await runProgram('/bin/sh', ['-c', command], run);
  if (code === 0) return;
  const known = [project, options.dir ?? []]
    .flat()
    .flatMap((directory) => knownValues({ directory, flags: variableFlags(options) }));
  const said = withoutValues(stderr || stdout, known).replace(QUOTED_CODE, '');
  throw new UsageError(`The synth command "${withoutArguments(command)}" failed:\n${said.trim()}`);
}

/** The rest of a command may hold a secret, so only a plain one is shown whole. */
function withoutArguments(command: string): string {
  const isPlain = /^[\w./ -]+$/.test(command) && !command.includes(' -');
  return isPlain ? command : `${/^[\w./-]+ /.exec(command)?.[0] ?? ''}…`;
}

export function stackDirectory({ output }: SynthApp): string {
  const stacks = Object.values(readJson(join(output, 'manifest.json'), manifestSchema)?.stacks ?? {});
  const directories = stacks.map(({ workingDirectory }) => join(output, workingDirectory));
  if (directories.length === 1 && directories[0]) return directories[0];
  throw new UsageError(
    `The synth command wrote ${directories.length === 0 ? `no stack to ${output}` : `several stacks: ${directories.join(', ')}`}.\n` +
      "Name the directory of the cluster's stack as terraform.dir in rescale.yaml.",
  );
}

function readJson<T>(file: string, schema: z.ZodType<T>): T | undefined {
  if (!existsSync(file)) return undefined;
  try {
    return schema.parse(JSON.parse(decodeText(readFileSync(file)).text));
  } catch {
    throw new UsageError(`${file} is not the JSON that CDKTF expects there. Correct it, then run this again.`);
  }
}
