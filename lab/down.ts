import { rm } from 'node:fs/promises';
import { labPaths } from './paths.js';
import { killRecorded, recordedProcesses } from './processes.js';

/**
 * Ends the lab's processes and removes their data, but not the project's files. Says whether any were running.
 * They are killed outright: nothing that they hold outlives the lab, and it works the same when the daemon hangs.
 */
export async function labDown(directory: string): Promise<boolean> {
  const paths = labPaths(directory);
  const wasRunning = recordedProcesses(paths.processes).length > 0;
  await killRecorded(paths.processes);
  await rm(paths.run, { recursive: true, force: true, maxRetries: 5 });
  return wasRunning;
}
