// The rules of eslint.config.js that the engine's safety rests on. None of them needs type information.
import { ESLint } from 'eslint';
import tseslint from 'typescript-eslint';
import { describe, expect, test } from 'vitest';
import { ROOT } from '../../support/command.js';

const eslint = new ESLint({
  cwd: ROOT,
  overrideConfig: tseslint.configs.disableTypeChecked,
  ruleFilter: ({ ruleId }) => ruleId.startsWith('no-restricted-'),
});

async function objections(filePath: string, text: string): Promise<string[]> {
  const [result] = await eslint.lintText(text, { filePath });
  return result!.messages.map(({ message }) => message);
}

const GUARD = 'runbooks/engine/guard.ts';
const RESTORE = 'runbooks/procedures/restore/servers.ts';
const ELSEWHERE = [
  'runbooks/engine/power.ts',
  'runbooks/steps/drain.ts',
  'runbooks/procedures/resize/phases.ts',
  'runbooks/procedures/new.ts',
  'scripts/cli/commands/apply.ts',
];

describe.each([
  ['sendPowerAction', GUARD],
  ['evictPods', GUARD],
  ['patchCordon', GUARD],
  ['applySavedPlan', GUARD],
  ['restartService', GUARD],
  ['saveBackup', GUARD],
  ['rootShell', RESTORE],
])('%s', (call, owner) => {
  test(`may be called in ${owner}`, async () => {
    expect(await objections(owner, `client.${call}();`)).toEqual([]);
  });

  test('may be called nowhere else, however it is spelled', async () => {
    for (const file of [...ELSEWHERE, GUARD, RESTORE].filter((file) => file !== owner)) {
      const text = `client.${call}(); client?.['${call}'](); const { ${call}: renamed } = client;`;
      expect(await objections(file, text), file).toEqual(Array(3).fill(expect.stringContaining(`Only ${owner}`)));
    }
  });
});

test.each([
  ['resize/phases.ts', '../kubelet/apply.js'],
  ['kubelet/apply.ts', '../../procedures/restore/steps.js'],
  ['restore/steps.ts', '../resize/jobs.js'],
  ['snapshot.ts', './resize/jobs.js'],
])('procedures/%s may not import %s', async (file, path) => {
  expect(await objections(`runbooks/procedures/${file}`, `import { a } from '${path}';`)).toEqual([
    expect.stringContaining('No procedure imports another.'),
  ]);
});

test('a procedure may import its own files and the shared steps', async () => {
  const text = "import { a } from './jobs.js'; import { b } from '../../steps/drain.js';";
  expect(await objections('runbooks/procedures/resize/phases.ts', text)).toEqual([]);
});

test.each([
  ['runbooks/steps/drain.ts', '../../clients/kubernetes/kubectl.js'],
  ['runbooks/procedures/resize/phases.ts', '../../../clients/hetzner/hetzner.js'],
])('%s may not open a client of its own', async (file, path) => {
  expect(await objections(file, `import { a } from '${path}';`)).toEqual([
    expect.stringContaining("Use the session's clients."),
  ]);
});
