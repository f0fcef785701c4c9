import { cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, scratchDirectory } from '../../support/command.js';
import { standInGitHub } from '../../support/github.js';
import { planPath } from '../../support/plans.js';

const SAFE = planPath('hcloud/resize-one');

test("keeps one comment up to date, and leaves a person's alone even if it has the marker", async () => {
  const person = { id: 1, user: { type: 'User' }, body: '<!-- k3s-rescale:gate -->\nLooks fine.' };
  const github = standInGitHub([person]);
  const comments = (words: string) => [
    person,
    expect.objectContaining({ id: 2, body: expect.stringContaining(words) }),
  ];

  expect(await github.runAction({ plan: planPath('hcloud/resize-two') })).toMatchObject({
    code: 1,
    log: expect.stringContaining('::error title=several-resizes::'),
    outputs: { passed: 'false', node: '' },
  });
  expect(github.comments()).toEqual(comments('Refused'));

  expect(await github.runAction({ plan: SAFE })).toMatchObject({
    code: 0,
    outputs: { passed: 'true', mode: 'resize', node: 'worker-0' },
    summary: expect.stringContaining('| Type | cax11 | cax21 |'),
  });
  expect(github.comments()).toEqual(comments('Passed'));

  expect(await github.runAction({ plan: 'absent.json' })).toMatchObject({ code: 2, outputs: { passed: 'false' } });
  expect(github.comments()).toEqual(comments('Not judged'));

  await github.runAction({ plan: SAFE, 'comment-key': 'staging' });
  expect(github.comments()).toHaveLength(3);
});

test('takes waivers one per line, and its inputs as text', async () => {
  const github = standInGitHub();
  const inputs = {
    plan: planPath('hcloud/resize-and-network'),
    'allow-attributes': 'labels\nnetwork\n',
    comment: 'false',
  };
  expect((await github.runAction(inputs)).code).toBe(0);
  expect((await github.runAction({ ...inputs, node: '$(echo worker-0)' })).log).toContain('is $(echo worker-0)');
  expect((await github.runAction({ ...inputs, expect: 'anything' })).code).toBe(2);
  expect(github.comments()).toEqual([]);
});

test('gives its verdict with a warning where the token cannot comment', async () => {
  const { code, log } = await standInGitHub().runAction({ plan: SAFE, token: 'read-only' });
  expect(code).toBe(0);
  expect(log).toMatch(/^::warning .*HTTP 403.*pull-requests: write/m);
});

test('passes the undoing of a resize only when that risk is accepted', async () => {
  const codeWith = async (accept: string) =>
    (await standInGitHub().runAction({ plan: planPath('hcloud/drift-reverted'), comment: 'false', accept })).code;
  expect([await codeWith(''), await codeWith('undo-resize'), await codeWith('everything')]).toEqual([1, 0, 2]);
});

test("in a bare checkout it installs only the gate's packages, and gives its verdict", async () => {
  const cwd = scratchDirectory();
  const sources = [
    'clients',
    'inspector',
    'model',
    'scripts',
    'action.yml',
    'package.json',
    'package-lock.json',
    'tsconfig.json',
  ];
  for (const name of sources) cpSync(join(ROOT, name), join(cwd, name), { recursive: true });
  const env = { NODE_EXTRA_CA_CERTS: process.env.CA_CERTS_FOR_NPM ?? '' };
  const { log, ...result } = await standInGitHub().runAction({ plan: SAFE }, { cwd, env });
  expect(result, log).toMatchObject({ code: 0, outputs: { passed: 'true', node: 'worker-0' } });
  expect(Number(/added (\d+) packages/.exec(log)?.[1])).toBeLessThanOrEqual(10);
  expect(existsSync(join(cwd, 'node_modules'))).toBe(false);
});
