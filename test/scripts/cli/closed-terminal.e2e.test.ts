import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { clusterYaml } from '../../support/cluster-yaml.js';
import { CLI, ROOT, run, scratchDirectory } from '../../support/command.js';
import { expectCleanLedger, type Lab, startLab } from '../../support/lab.js';
import { expectAtRest } from '../../support/resize.js';

const closingAt = (pattern: string, ...args: string[]) => [
  join(ROOT, 'test/support/closing-terminal.py'),
  ...[pattern, process.execPath, CLI, ...args],
];

test("a terminal that closes on set's question is a no", async () => {
  const cwd = scratchDirectory();
  writeFileSync(join(cwd, 'cluster.yaml'), clusterYaml());
  const { output } = await run('python3', closingAt('y/N', 'set', 'worker-nbg1', 'cax21'), { cwd });
  expect(output).toBe('1\n');
  expect(readFileSync(join(cwd, 'cluster.yaml'), 'utf8')).toBe(clusterYaml());
});

describe('a run whose terminal closes stops at a safe point, writes its log and exits 1', () => {
  let lab: Lab;
  beforeAll(async () => void (lab = await startLab({ workers: 2 })));
  afterAll(() => lab?.down());

  // The hook holds the run, with the node cordoned, until the terminal has gone.
  const held = ['--yes', '--before-drain', 'sleep 600'];
  test.each([
    ['while a question is open', 'xterm', 'y/N', []],
    ['with the live view', 'xterm', 'before.drain', held],
    ['with plain lines', 'dumb', 'cordon', held],
  ])('%s', async (_, TERM, pattern, flags) => {
    const args = closingAt(pattern, 'apply', 'worker-nbg1/0', '--to=cax21', ...flags);
    const { output } = await lab.run('python3', args, { env: { TERM } });
    expect(output).toBe('1\n');
    const runs = join(lab.dir, '.k3s-rescale/runs');
    const log = readFileSync(join(runs, readdirSync(runs).sort().at(-1)!), 'utf8');
    expect(JSON.parse(log.trim().split('\n').at(-1)!)).toMatchObject({
      type: 'run-finished',
      ok: false,
      message: expect.stringMatching(/SIGHUP|Not confirmed/),
    });
    expectCleanLedger(await lab.ledger(), { typeChanges: 0 });
    await expectAtRest(lab);
  });
});
