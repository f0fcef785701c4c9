import { expect, test } from 'vitest';
import { findRun, readRunLog, RunLog } from '../../../clients/project/run-logs.js';
import { scratchDirectory } from '../../support/command.js';

test('a run is found by any part of its id that no other has', () => {
  const project = scratchDirectory();
  expect(() => findRun(project)).toThrow('No run is recorded');
  for (const command of ['apply', 'kubelet apply']) new RunLog(project, command, expect.fail).append(command);
  expect(readRunLog(findRun(project, 'kubelet'))).toBe('kubelet apply\n');
  expect(() => findRun(project, 'apply')).toThrow('"apply" matches 2 runs');
  expect(() => findRun(project, 'finish')).toThrow(/There is no run "finish"\.(?! Did)/);
});
