import { execFile } from 'node:child_process';
import { basename } from 'node:path';

/** Runs a program to its end. A failure carries the last of what it said. */
export function runProgram(
  program: string,
  args: readonly string[],
  options: { readonly cwd: string; readonly env: NodeJS.ProcessEnv; readonly signal?: AbortSignal },
): Promise<void> {
  return new Promise((resolve, reject) => {
    execFile(program, args, { ...options, maxBuffer: Infinity }, (error, stdout, stderr) => {
      const said = (stderr.trim() || stdout.trim()).split('\n').slice(-30).join('\n');
      if (error === null) resolve();
      else reject(new Error(`"${basename(program)} ${args[0] ?? ''}" failed:\n${said || error.message}`));
    });
  });
}
