import { randomUUID } from 'node:crypto';
import { lookup } from 'node:dns/promises';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { hostname, tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import { MINUTE } from '../../model/util/duration.js';
import type { Workstation } from './port.js';
import { fateOf, hasEnded, thisProcess } from './process.js';
import { findProgram, runProgram } from './program.js';

/** A run keeps its plan files in a temporary directory whose name is this, and then the run's process id. */
export const PLAN_DIRECTORY_PREFIX = 'k3s-rescale-plans-';

export function thisMachine(onCommand?: (argv: readonly string[]) => void): Workstation {
  return {
    operator: operatorName(),
    hostname: hostname(),
    bootId: readBootId(),
    process: thisProcess(),
    fateOf,
    uniqueId: randomUUID,
    resolve: async (host) => (await lookup(host, { all: true }).catch(() => [])).map(({ address }) => address),
    async runShell(line, options) {
      const scratch = mkdtempSync(join(tmpdir(), 'k3s-rescale-hook-'));
      try {
        // With pipes, a process that the command leaves in the background would keep us waiting.
        return await runProgram('/bin/sh', ['-c', line], {
          ...options,
          outputFiles: join(scratch, 'output'),
          onCommand,
        });
      } finally {
        rmSync(scratch, { recursive: true, force: true });
      }
    },
    versionOutput: async (program, args) =>
      (await runProgram(program, args, { env: { CHECKPOINT_DISABLE: '1' }, timeoutMs: MINUTE })).stdout,
    async hasOrphanedApply(serverId) {
      if (!findProgram('ps')) return false;
      const { stdout } = await runProgram('ps', ['-A', '-ww', '-o', 'args='], { timeoutMs: MINUTE });
      const apply = new RegExp(
        ` apply .*/${PLAN_DIRECTORY_PREFIX}(\\d+)-.*-server-(?:\\d+\\+)*${serverId}(?:\\+\\d+)*\\.tfplan`,
        'g',
      );
      return [...stdout.matchAll(apply)].some(([, pid]) => hasEnded(Number(pid)));
    },
  };
}

export function operatorName(): string {
  try {
    return `${userInfo().username}@${hostname()}`;
  } catch {
    // A container's user need not have a name.
    return `unknown@${hostname()}`;
  }
}

function readBootId(): string | undefined {
  try {
    return readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim();
  } catch {
    return undefined;
  }
}
