import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { inspectProcess, killRecorded, recordedProcesses, recordProcess } from '../../lab/processes.js';
import { scratchDirectory } from '../support/command.js';

async function startSleepers() {
  const parent = spawn('sh', ['-c', 'sleep 60 & echo $!; wait'], { detached: true });
  const [line] = await once(parent.stdout, 'data');
  onTestFinished(() => void (inspectProcess(parent.pid!) && process.kill(-parent.pid!)));
  return { parent: parent.pid!, child: Number(String(line)) };
}

test('a recorded process is ended with its group', async () => {
  const directory = scratchDirectory();
  const { parent, child } = await startSleepers();
  recordProcess(directory, parent);
  await killRecorded(directory);
  expect(inspectProcess(parent)).toBeUndefined();
  await vi.waitFor(() => expect(inspectProcess(child)).toBeUndefined(), 30_000);
});

test('a process that only has the id of a recorded one is left alone', async () => {
  const directory = scratchDirectory();
  const { parent } = await startSleepers();
  writeFileSync(join(directory, String(parent)), inspectProcess(1)!.birth);
  expect(recordedProcesses(directory)).toEqual([]);
  await killRecorded(directory);
  expect(inspectProcess(parent)).toBeDefined();
});
