import { execFileSync, type ChildProcess } from 'node:child_process';
import { subscribe } from 'node:diagnostics_channel';
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

interface LiveProcess {
  readonly pid: number;
  readonly group: number;
  /** Tells this process from any other that has had, or will have, its id. */
  readonly birth: string;
}

/**
 * Keeps a file in `directory` for each child of this process, so that they can be found even if it is killed.
 * The set that it returns always holds the ids of those that have not ended.
 */
export function recordChildren(directory: string): ReadonlySet<number> {
  const children = new Set<number>();
  subscribe('child_process', (message) => {
    const child = (message as { process: ChildProcess }).process;
    child.once('spawn', () => {
      const { pid } = child;
      if (pid === undefined) return;
      children.add(pid);
      recordProcess(directory, pid);
      child.once('exit', () => {
        children.delete(pid);
        rmSync(join(directory, String(pid)), { force: true });
      });
    });
  });
  return children;
}

export function recordProcess(directory: string, pid: number): void {
  const birth = inspectProcess(pid)?.birth;
  if (birth !== undefined && existsSync(directory)) writeFileSync(join(directory, String(pid)), birth);
}

/** The recorded processes that still run. A process that has only reused a recorded id is left out. */
export function recordedProcesses(directory: string): LiveProcess[] {
  return (existsSync(directory) ? readdirSync(directory) : []).flatMap((name) => {
    const live = /^\d+$/.test(name) ? inspectProcess(Number(name)) : undefined;
    return live !== undefined && live.birth === readIfThere(join(directory, name)) ? [live] : [];
  });
}

/** Kills the recorded processes with their process groups, and returns once they are gone. */
export async function killRecorded(directory: string): Promise<void> {
  for (let live = recordedProcesses(directory); live.length > 0; live = recordedProcesses(directory)) {
    // The daemon leads a session of its own, so a group with a process of the lab's in it holds nothing else.
    for (const { group } of live) kill(-group);
    await sleep(20);
  }
}

/** Returns `undefined` for a process that has ended, even if its parent has not yet collected it. */
export function inspectProcess(pid: number): LiveProcess | undefined {
  if (process.platform !== 'linux') return inspectWithPs(pid);
  const stat = readIfThere(`/proc/${pid}/stat`);
  if (stat === undefined) return undefined;
  // The fields of proc(5) from the third on. The second, the name, may hold spaces and brackets.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  if (fields[0] === 'Z' && fields[17] === '1') return undefined;
  const boot = readIfThere('/proc/sys/kernel/random/boot_id')?.trim();
  return { pid, group: Number(fields[2]), birth: [boot, fields[19]].join(' ') };
}

function inspectWithPs(pid: number): LiveProcess | undefined {
  try {
    const line = execFileSync('/bin/ps', ['-o', 'state=,pgid=,lstart=', '-p', String(pid)], {
      encoding: 'utf8',
      env: { LC_ALL: 'C', TZ: 'UTC' },
    });
    const [state = 'Z', group, ...started] = line.trim().split(/\s+/);
    return state.startsWith('Z') ? undefined : { pid, group: Number(group), birth: started.join(' ') };
  } catch {
    return undefined;
  }
}

/** Kills a process or, with a negative id, its group. A process that has ended already is not an error. */
export function kill(target: number): void {
  try {
    process.kill(target, 'SIGKILL');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
  }
}

function readIfThere(file: string): string | undefined {
  try {
    return readFileSync(file, 'utf8');
  } catch {
    return undefined;
  }
}
