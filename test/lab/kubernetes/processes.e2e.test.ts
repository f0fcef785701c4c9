import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, run, scratchDirectory } from '../../support/command.js';

test('a child does not outlive a process that is killed', async () => {
  const directory = scratchDirectory();
  const script = `
    import { writeFileSync } from 'node:fs';
    import { Processes } from ${JSON.stringify(join(ROOT, 'dist/lab/kubernetes/control-plane/processes.js'))};
    writeFileSync('idle', '#!/bin/sh\\nexec /bin/sleep 120', { mode: 0o700 });
    new Processes('.').start('idle', './idle', {});
    process.kill(process.pid, 'SIGKILL');`;
  await run(process.execPath, ['--input-type=module', '-e', script], { cwd: directory });
  const { idle } = JSON.parse(readFileSync(join(directory, 'pids.json'), 'utf8'));
  expect(idle).toBeGreaterThan(0);

  // Where nothing reaps orphans, it stays behind as a zombie.
  const state = async () => (await run('ps', ['-o', 'stat=', '-p', String(idle)])).stdout.trim();
  await expect.poll(state, { timeout: 60_000 }).toMatch(/^(Z.*)?$/);
});
