import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cli, ROOT, scratchDirectory } from '../../support/command.js';

test("--version prints the package's version", async () => {
  const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  expect(await cli(['--version'])).toMatchObject({ code: 0, output: `${version}\n` });
});

test.concurrent.for([
  [['aply'], 'Did you mean apply?'],
  [['kubelet', 'chek'], 'Did you mean check?'],
  [['apply', '--saok', '5m'], 'Did you mean --soak?'],
  [['apply', '--soak', '5'], '"5" is not a duration'],
  [['apply', '--window', '22:00-04:00'], 'has no time zone'],
  [['apply', '--interactive', '--yes'], '--interactive needs a terminal'],
  [['finish', 'w-0', '--after-uncordon', './missing.sh'], './missing.sh is missing or not executable'],
  [['prepare', 'w-0', '--webhook-env', 'NO_SUCH_VARIABLE'], 'NO_SUCH_VARIABLE is not set'],
] as const)('%j is refused before anything starts', async ([args, message], { expect }) => {
  expect(await cli([...args], { cwd: import.meta.dirname })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
  });
  expect(existsSync(join(import.meta.dirname, '.k3s-rescale'))).toBe(false);
});

test('a log that cannot be written is said once, and the command ends as it would have', async () => {
  const cwd = scratchDirectory();
  writeFileSync(join(cwd, '.k3s-rescale'), '');
  const [first, ...rest] = (await cli(['apply', '--yes'], { cwd })).stderr.split('\n');
  expect(first).toContain('The run log cannot be written');
  const usual = scratchDirectory();
  expect(rest.join('\n')).toBe((await cli(['apply', '--yes'], { cwd: usual })).stderr.replaceAll(usual, cwd));
});

test('the log keeps no flag that may hold a secret', async () => {
  const cwd = scratchDirectory();
  await cli(['apply', '--var', 'pin=4711', '--var=pin=4711', '--check', 'echo 4711', '--soak', '1m'], { cwd });
  const { commandLine, outcome } = JSON.parse((await cli(['report', '--format', 'json'], { cwd })).stdout);
  expect([commandLine, outcome]).toEqual(['k3s-rescale apply --var … --var=… --check … --soak 1m', 'failed']);
  expect(readFileSync(join(cwd, '.k3s-rescale/runs/.gitignore'), 'utf8')).toBe('*\n');
});
