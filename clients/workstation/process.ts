import { createHash } from 'node:crypto';
import { readFileSync, readlinkSync } from 'node:fs';
import { hostname, networkInterfaces } from 'node:os';
import { z } from 'zod';

/** Enough to find a process again from the same machine. */
export const processSchema = z.object({
  machine: z.string(),
  pid: z.number().int().positive(),
  started: z.string().optional(),
});

export type ProcessId = z.output<typeof processSchema>;

/** `suspended` is after a Ctrl-Z. Of a process on another machine, nothing is known. */
export type Fate = 'alive' | 'suspended' | 'dead' | 'unknown';

export function thisProcess(): ProcessId {
  return { machine: machineKey(), pid: process.pid, started: statOf(process.pid)?.started };
}

export function fateOf({ machine, pid, started }: ProcessId): Fate {
  if (machine !== machineKey()) return 'unknown';
  if (hasEnded(pid)) return 'dead';
  // Some process has this id. Only its start time tells whether it is still the same one.
  const stat = statOf(pid);
  if (stat === undefined) return 'unknown';
  if (stat.started !== started || stat.state === 'Z') return 'dead';
  return stat.state === 'T' ? 'suspended' : 'alive';
}

export function hasEnded(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}

/** Equal only where process ids mean the same. A host name is not enough: containers and laptops share theirs. */
function machineKey(): string {
  let facts: unknown;
  try {
    facts = [readFileSync('/proc/sys/kernel/random/boot_id', 'utf8'), readlinkSync('/proc/self/ns/pid')];
  } catch {
    facts = [hostname(), networkInterfaces()];
  }
  return createHash('sha256').update(JSON.stringify(facts)).digest('hex').slice(0, 16);
}

/** Linux only. */
function statOf(pid: number): { state?: string; started?: string } | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    return { state: fields[0], started: fields[19] };
  } catch {
    return undefined;
  }
}
