import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { findProgram } from '../../../../clients/workstation/program.js';
import { cli, ROOT, scratchDirectory } from '../../../support/command.js';

const EXAMPLE = readFileSync(join(ROOT, 'cluster.yaml'), 'utf8');
const FIRST_NODE = ['worker-nbg1/0', 'cax21', '--yes'];

function project(directory = scratchDirectory()) {
  const path = join(directory, 'cluster.yaml');
  writeFileSync(path, EXAMPLE);
  return { directory, path, text: () => readFileSync(path, 'utf8') };
}

test('it shows the diff and the effect, and saves', async () => {
  const { directory, text } = project();
  const result = await cli(['set', 'prod-worker-nbg1-1', 'cax21', '--yes'], { cwd: directory });
  expect(result).toMatchObject({ code: 0, stdout: expect.stringContaining('Saved cluster.yaml.') });
  expect(result.stderr).toContain('\n+      "1": { serverType: cax21 }\n');
  expect(result.stderr).toContain('The disk grows to 80 GB, which cannot be undone.');
  expect(text()).toContain('      "0": {}\n      "1": { serverType: cax21 }\n      "2": {}\n');
});

test('--expand changes no type, and a second time changes nothing', async () => {
  const { directory } = project();
  const expand = async () =>
    JSON.parse((await cli(['set', 'worker-nbg1', '--expand', '-y', '--dir', directory, '--format', 'json'])).stdout);
  expect(await expand()).toMatchObject({ changed: true, changes: [], diff: expect.stringContaining('-    count: 3') });
  expect(await expand()).toMatchObject({ changed: false, diff: '' });
});

test.each([
  [['worker-nbg1/0', 'cax21'], 2, 'Add --yes'],
  [['worker-nbg1', '--yes'], 2, 'Give either a type or --expand'],
  [['worker-nbg1/0', '--expand', '--yes'], 2, '--expand takes a pool'],
  [['worker-nbg1', 'cx33', '--yes'], 1, "cannot change a server's architecture"],
  [[...FIRST_NODE, '--dir', 'elsewhere'], 2, 'There is no cluster.yaml in elsewhere'],
  [[...FIRST_NODE, '--pr'], 2, '--pr needs cluster.yaml in a git repository'],
])('set %j changes nothing', async (args, code, message) => {
  const { directory, text } = project();
  const result = await cli(['set', ...args], { cwd: directory });
  expect(result).toMatchObject({ code, stdout: '', stderr: expect.stringContaining(message) });
  expect(text()).toBe(EXAMPLE);
});

describe('--pr', () => {
  const BRANCH = 'rescale/resize-prod-worker-nbg1-0-to-cax21';

  /** A clone of a local bare remote, with the project in a subdirectory, and a PATH that has only git. */
  function repository() {
    const root = scratchDirectory();
    const [bin, work, remote] = [join(root, 'bin'), join(root, 'work'), join(root, 'remote.git')];
    const env = { PATH: bin, HOME: root, XDG_CONFIG_HOME: root, GIT_CONFIG_NOSYSTEM: '1' };
    for (const directory of [bin, join(work, 'infra')]) mkdirSync(directory, { recursive: true });
    symlinkSync(findProgram('git')!, join(bin, 'git'));
    writeFileSync(join(root, '.gitconfig'), '[user]\nname = test\nemail = test@example.com\n');
    const git = (...args: string[]) =>
      execFileSync('git', args, { cwd: work, env, encoding: 'utf8', stdio: 'pipe' }).trim();
    const files = project(join(work, 'infra'));
    git('init', '--bare', remote);
    git('init', '--initial-branch', 'main');
    git('add', '.');
    git('commit', '-m', 'Start');
    git('remote', 'add', 'origin', remote);
    git('push', '-u', 'origin', 'main');
    return {
      ...files,
      work,
      git,
      onRemote: (...args: string[]) => git('--git-dir', remote, ...args),
      set: (args = FIRST_NODE) => cli(['set', ...args, '--pr'], { cwd: files.directory, env }),
      installGh: (script = 'echo https://github.example/pull/1') =>
        writeFileSync(join(bin, 'gh'), `#!/bin/sh\nprintf '%s\\n' "$@" > "$HOME/gh-args"\n${script}\n`, {
          mode: 0o755,
        }),
      ghArgs: () => readFileSync(join(root, 'gh-args'), 'utf8').split('\n'),
    };
  }

  test('it pushes that one file, whatever else is unpushed, staged or dirty, and the next node can follow', async () => {
    const { work, git, onRemote, set, installGh, ghArgs, text } = repository();
    installGh();
    for (const name of ['unpushed', 'staged', 'dirty']) writeFileSync(join(work, name), name);
    git('add', 'unpushed');
    git('commit', '-m', 'Unpushed');
    git('add', 'staged');
    const status = git('status', '--porcelain', '--branch');

    expect(await set()).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('Opened https://github.example/pull/1'),
    });
    expect(onRemote('log', '--format=%s', '--name-only', `main..${BRANCH}`)).toBe(
      'Resize prod-worker-nbg1-0 to cax21\n\ninfra/cluster.yaml',
    );
    expect(ghArgs().slice(0, 6)).toEqual(['pr', 'create', '--base', 'main', '--head', BRANCH]);
    expect([git('status', '--porcelain', '--branch'), text()]).toEqual([status, EXAMPLE]);

    onRemote('branch', '--force', 'main', BRANCH);
    const next = ['worker-nbg1/1', 'cax21', '--yes'];
    expect(await set(next)).toMatchObject({ code: 1, stderr: expect.stringContaining('Pull or push first') });
    git('pull', '--rebase', '--autostash');
    expect((await set(next)).code).toBe(0);
    expect(onRemote('diff', '--numstat', 'main', BRANCH.replace('-0-', '-1-'))).toBe('1\t1\tinfra/cluster.yaml');
  });

  test('without gh it commits, pushes nothing and prints the commands', async () => {
    const { git, onRemote, set } = repository();
    const { code, stdout } = await set();
    expect(code).toBe(0);
    expect(stdout).toContain(
      `  git push --set-upstream origin ${BRANCH}\n  gh pr create --base main --head ${BRANCH} --title 'Resize`,
    );
    expect(git('show', `${BRANCH}:infra/cluster.yaml`)).toContain('"0": { serverType: cax21 }');
    expect(onRemote('branch', '--list', 'rescale/*')).toBe('');
  });

  test('when gh fails it says what is left, and running it again finishes', async () => {
    const { set, installGh } = repository();
    installGh('echo "not logged in" >&2; exit 4');
    expect(await set()).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/not logged in\n.*To finish:\n {2}gh pr create/),
    });
    installGh();
    expect((await set()).code).toBe(0);
  });

  test('an uncommitted edit of the file, or a branch that holds other work, is refused', async () => {
    const { git, path, set } = repository();
    writeFileSync(path, `${EXAMPLE}# mine\n`);
    expect(await set()).toMatchObject({ code: 1, stderr: expect.stringContaining('changes that are not committed') });
    git('restore', '.');
    git('branch', BRANCH);
    expect(await set()).toMatchObject({ code: 1, stderr: expect.stringContaining('exists and has other changes') });
    expect(git('rev-parse', BRANCH)).toBe(git('rev-parse', 'main'));
  });

  test('a checkout with CRLF gives a one-line diff in a repository with LF', async () => {
    const { git, path, set } = repository();
    git('config', 'core.autocrlf', 'true');
    writeFileSync(path, EXAMPLE.replaceAll('\n', '\r\n'));
    expect((await set(['control-plane/0', 'cax21', '--yes'])).code).toBe(0);
    expect(git('diff', '--numstat', 'main', 'rescale/resize-prod-control-plane-0-to-cax21')).toBe(
      '1\t1\tinfra/cluster.yaml',
    );
  });
});
