import type { Program } from '../shell/process.js';
import { runShell } from '../shell/shell.js';

const ASSIGNMENT = /^([A-Za-z_]\w*)=(.*)$/s;
/** Each level is a real bash. */
const MAX_SHELL_LEVEL = 5;

/** The variables of a login. */
export function environmentOf(user: string): { HOME: string; USER: string; PATH: string } {
  return {
    HOME: user === 'root' ? '/root' : `/home/${user}`,
    USER: user,
    PATH: '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin',
  };
}

export const env: Program = (process) => {
  const { context } = process;
  const { variables, argv } = assignments(process.args[0] === '--' ? process.args.slice(1) : process.args);
  const all = { ...context.env, ...variables };
  if (argv.length === 0) return process.print(...Object.entries(all).map(([name, value]) => `${name}=${value}`));
  return context.run(argv, { ...context, env: all }, 'env');
};

/** Every user may run anything without a password. As with the real one, the caller's variables are left behind. */
export const sudo: Program = (process) => {
  const { context, args, files } = process;
  const start = args.findIndex((word, index) => !word.startsWith('-') || args[index - 1] === '--');
  if (start < 0) process.fail('a command is required');
  process.options('n,non-interactive H,set-home', args.slice(0, start));
  const { variables, argv } = assignments(args.slice(start));
  const own = { ...environmentOf('root'), SUDO_USER: files.user, ...variables };
  return context.run(argv, { ...context, env: own, files: files.as('root') }, 'sudo');
};

export const sh: Program = (process) => {
  const { context } = process;
  const [flag, line, ...rest] = process.args;
  if (flag !== '-c' || line === undefined || rest.length > 0) return process.fail('the lab has only -c COMMAND', 2);
  const level = Number(context.env.SHLVL ?? 1) + 1;
  if (!(level <= MAX_SHELL_LEVEL)) process.fail('shell level too high', 2);
  return runShell(line, { ...context, env: { ...context.env, SHLVL: String(level) } });
};

function assignments(words: readonly string[]): { variables: Record<string, string>; argv: string[] } {
  const variables: Record<string, string> = {};
  const argv = [...words];
  for (let match; (match = ASSIGNMENT.exec(argv[0] ?? '')); argv.shift()) variables[match[1] ?? ''] = match[2] ?? '';
  return { variables, argv };
}
