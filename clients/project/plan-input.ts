import { createReadStream, existsSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { Readable } from 'node:stream';
import { checkPlanSize, isBinaryPlan, readPlan } from '../../inspector/read-plan.js';
import type { Plan } from '../../inspector/plan.js';
import { UsageError } from '../../model/util/errors.js';

interface PlanInputOptions {
  /** Where a binary plan was made. By default its own directory if that is initialised, else the current one. */
  readonly directory?: string;
  /** The program that shows a binary plan. By default `TERRAFORM_BINARY_NAME`, else whichever can. */
  readonly program?: string;
}

const FILE_ERRORS = new Map([
  ['ENOENT', 'There is no such file. Write it with: terraform show -json tfplan > plan.json'],
  ['EISDIR', 'This is a directory. Name the plan file in it.'],
  ['EACCES', 'This user may not read it.'],
]);

/** Reads a plan that a user names: JSON, a binary plan file, or `-` for JSON on stdin. */
export async function readPlanInput(file: string, options: PlanInputOptions = {}): Promise<Plan> {
  try {
    if (file === '-') return readPlan(await readStdin());
    const bytes = await readBytes(file);
    return readPlan(isBinaryPlan(bytes) ? await showBinaryPlan(file, options) : bytes);
  } catch (error) {
    const { code, syscall } = error as NodeJS.ErrnoException;
    if (!(error instanceof UsageError) && syscall === undefined) throw error;
    const problem = error instanceof UsageError ? error.message : FILE_ERRORS.get(code ?? '');
    throw new UsageError(`${file === '-' ? 'stdin' : file}: ${problem ?? `It cannot be read (${String(code)}).`}`);
  }
}

async function readBytes(file: string): Promise<Buffer> {
  const stats = statSync(file);
  // A pipe, as from <(terraform show -json tfplan), has no size to check beforehand.
  if (!stats.isFile()) return readStream(createReadStream(file));
  checkPlanSize(stats.size);
  return readFileSync(file);
}

function readStdin(): Promise<Buffer> {
  if (!process.stdin.isTTY) return readStream(process.stdin);
  throw new UsageError(
    'Nothing is piped in. Run: terraform show -json tfplan | k3s-rescale assert-plan - --expect auto',
  );
}

async function readStream(stream: Readable): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    checkPlanSize((size += chunk.length));
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

async function showBinaryPlan(file: string, options: PlanInputOptions): Promise<string> {
  // Loaded only now: judging JSON must not pay for it.
  const { findProgram, runProgram } = await import('../workstation/program.js');
  const cwd = resolve(options.directory ?? [dirname(file), '.'].find(isInitialised) ?? dirname(file));
  if (!existsSync(cwd)) throw unshown(`there is no directory ${cwd}`);
  const named = options.program ?? process.env.TERRAFORM_BINARY_NAME;
  // Only the program that wrote a plan can show it, and asking the other does no harm.
  const candidates = named ? [named] : ['tofu', 'terraform'];
  const programs = candidates.flatMap((name) => findProgram(name) ?? []);
  if (programs.length === 0) throw unshown(`no ${candidates.join(' or ')} was found to show it`);
  for (const program of programs) {
    const env = { CHECKPOINT_DISABLE: '1' };
    const { code, stdout } = await runProgram(program, ['show', '-json', resolve(file)], { cwd, env });
    if (code === 0) return stdout;
  }
  // Their errors are left out, as those can quote the configuration.
  throw unshown(`${programs.map((program) => basename(program)).join(' and ')} could not show it in ${cwd}`);
}

function unshown(why: string): UsageError {
  return new UsageError(
    `This is a binary plan file, and ${why}. It needs the program and the initialised directory that planned it. ` +
      'There, run: terraform show -json tfplan > plan.json',
  );
}

function isInitialised(directory: string): boolean {
  return ['.terraform', '.terraform.lock.hcl'].some((name) => existsSync(join(directory, name)));
}
