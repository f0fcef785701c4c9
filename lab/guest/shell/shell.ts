import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { type Duplex, PassThrough } from 'node:stream';
import { reason } from '../files.js';
import { type Context, Exit } from './process.js';
import { FIRST_DESCRIPTOR, type Script, toScript } from './script.js';
import { sinkOf, sourceOf } from './streams.js';
import { runWords } from './words.js';

/**
 * `run` reports its arguments, and waits to be told how to end. That is all bash ever does: it has no PATH, no
 * wildcards and next to no builtins, and it is restricted, in case something gets past `toScript`.
 */
const PREAMBLE = [
  String.raw`run() { printf '%s\0' "$#" "$@"; read -r how code || exit 129; "$how" "$code"; }`,
  'PATH=/nonexistent',
  'set -f -r +B',
  'enable -n . source exec eval kill cd pushd command builtin test [ echo export declare typeset trap ulimit set enable',
].join('; ');

/**
 * Runs a command line in a real bash, which does the quoting, variables, `&&` and `||`. The programs themselves, and
 * the data between them, stay in this process, so a line costs one small child however many commands it has.
 */
export async function runShell(line: string, context: Context): Promise<number> {
  const mark = randomBytes(12).toString('hex');
  try {
    return await runScript(toScript(line, mark), mark, context);
  } catch (error) {
    await context.stderr(`${(error as Error).message}\n`).catch(() => undefined);
    return error instanceof Exit ? error.code : 126;
  }
}

async function runScript({ text, piped }: Script, mark: string, context: Context): Promise<number> {
  const { system, env } = context;
  const { bootId } = system;
  let { files } = context;
  const variables = Object.entries({ ...env, PWD: files.cwd, HOSTNAME: system.machine.identity.name })
    .filter(([name]) => /^(?!PATH$|BASH|LD_|LC_|LANG|IFS$)[A-Z_][A-Z0-9_]*$/.test(name))
    .map(([name, value]) => `${name}='${value.replaceAll("'", String.raw`'\''`)}'; `);
  // The guest's variables stay out of bash's own environment, where some would have it load the host's files.
  const bash = spawn('bash', ['--noprofile', '--norc', '-c', `${PREAMBLE}; ${variables.join('')}${text}`, 'bash'], {
    cwd: system.files.hostPath('/'),
    env: { PATH: process.env.PATH, LC_ALL: 'C' },
    stdio: ['ignore', 'ignore', 'pipe', ...piped.map(() => 'pipe' as const)],
  });
  const ended = new Promise<number>((resolve, reject) =>
    bash.on('error', reject).on('close', (code) => resolve(code ?? 129)),
  );
  // For a syntax error, bash quotes our rewritten line and not the user's, so the quotation is removed.
  bash.stderr?.on('data', (message: Buffer) => {
    context.stderr(message.toString().replace(/^.*`run\(\) [^]*/m, '')).catch(() => undefined);
  });

  const pipes = piped.map((isPiped) => (isPiped ? new PassThrough() : undefined));
  const serve = async (words: string[], index: number): Promise<string> => {
    const [input, output] = [pipes[index], pipes[index + 1]];
    const own: Context = {
      ...context,
      files,
      stdin: input ? sourceOf(input) : context.stdin,
      stdout: output ? sinkOf(output) : context.stdout,
    };
    try {
      if (!system.machine.powered || system.bootId !== bootId) return 'exit 129';
      if (words[0] === 'exit') return `exit ${Number(words[1] ?? 0) & 255}`;
      if (words.length > 0 && words.every((word) => /^[A-Za-z_]\w*=/.test(word))) {
        await context.stderr("bash: line 1: the lab's shell sets a variable only for one command\n");
        return 'exit 2';
      }
      if (words[0] !== 'cd') return `return ${await runWords(words, mark, own)}`;
      const directory = words[1] ?? env.HOME ?? '/';
      try {
        files.list(directory);
        files = files.as(files.user, files.resolve(directory));
        return 'return 0';
      } catch (error) {
        await context.stderr(`bash: line 1: cd: ${directory}: ${reason(error)}\n`);
        return 'return 1';
      }
    } finally {
      input?.destroy();
      output?.end();
    }
  };
  piped.forEach((_, index) => {
    const socket = (bash.stdio as unknown as (Duplex | undefined)[] | undefined)?.[FIRST_DESCRIPTOR + index];
    if (socket) answer(socket, (words) => serve(words, index));
  });
  return ended;
}

/** Reads one call of `run`: a count, and that many words, each ended by a NUL. */
function answer(socket: Duplex, serve: (words: string[]) => Promise<string>): void {
  let received = '';
  socket.setEncoding('utf8').on('error', () => socket.destroy());
  socket.on('data', (chunk: string) => {
    received += chunk;
    const [count, ...words] = received.split('\0').slice(0, -1);
    if (words.length !== Number(count)) return;
    void serve(words)
      .catch(() => 'return 141')
      .then((reply) => socket.end(`${reply}\n`));
  });
}
