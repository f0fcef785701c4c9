import { reason } from '../files.js';
import { type Context, Exit, Process, type Program } from '../shell/process.js';
import { curl } from './curl.js';
import { df, findmnt, lsblk } from './disk-listing.js';
import { btrfs, growpart, resize2fs, xfsGrowfs } from './disk-growth.js';
import { chmod, cp, mkdir, mv, rm, sync, tee, touch } from './file-changes.js';
import { du, find, ls, stat, test } from './file-listing.js';
import { free, hostname, id, nproc, uname } from './host-facts.js';
import { ip } from './ip.js';
import { journalctl } from './journalctl.js';
import { k3s } from './k3s.js';
import { env, sh, sudo } from './launchers.js';
import { systemctl } from './systemctl.js';
import { tar } from './tar.js';
import { cat, cmp, echo, grep, head, sha256sum, tail, wc } from './text.js';

const BIN = /^(\/usr(\/local)?)?\/s?bin\//;

const PROGRAMS = new Map<string, Program>(
  Object.entries({
    ...{ cat, cmp, echo, grep, head, sha256sum, tail, wc, tar },
    ...{ chmod, cp, mkdir, mv, rm, sync, tee, touch, du, find, ls, stat, test, '[': test },
    ...{ df, findmnt, lsblk, btrfs, growpart, resize2fs, xfs_growfs: xfsGrowfs },
    ...{ curl, free, hostname, id, ip, nproc, uname, journalctl, k3s, systemctl, env, sh, bash: sh, sudo },
    true: () => 0,
    false: () => 1,
    pwd: (process: Process) => process.print(process.files.cwd),
    whoami: (process: Process) => process.print(process.files.user),
  }),
);

/** Runs one of the guest's programs. No other program exists, whatever its path. */
export async function runProgram(argv: readonly string[], context: Context, caller: string): Promise<number> {
  const [path = '', ...args] = argv;
  const name = path.replace(BIN, '');
  const process = new Process(name, args, context);
  const program = name === 'k3s' && !context.system.k3s ? undefined : PROGRAMS.get(name);
  if (!program) {
    const isLookup = caller !== 'env' && !path.includes('/');
    process.warn(`${caller}: ${path}: ${isLookup ? 'command not found' : 'No such file or directory'}`);
    return caller === 'sudo' ? 1 : 127;
  }
  try {
    return await program(process);
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code === 'EPIPE') return 141;
    if (!(error instanceof Exit)) process.warn(`${name}: ${/^E[A-Z]+$/.test(code ?? '') ? reason(error) : message}`);
    else if (message) process.warn(message);
    return error instanceof Exit ? error.code : 1;
  }
}
