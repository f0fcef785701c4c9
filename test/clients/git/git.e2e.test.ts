import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findBranchPoint } from '../../../clients/git/git.js';
import { run, scratchDirectory } from '../../support/command.js';
import { writeFiles } from '../../support/hcl.js';

async function checkout() {
  const cwd = writeFiles({ 'edited.tfvars': 'a', 'main.tf': 'a', 'secret.tfvars': 'a', '.gitignore': 'secret*' });
  const git = async (...args: string[]) =>
    expect((await run('git', ['-c', 'user.name=A', '-c', 'user.email=a@example.com', ...args], { cwd })).code).toBe(0);
  const remote = scratchDirectory();
  await git('init', '--bare', remote);
  await git('init', '--initial-branch', 'main');
  await git('add', '.');
  await git('commit', '-m', 'Start');
  await git('remote', 'add', 'origin', remote);
  await git('push', '-u', 'origin', 'main');
  const branchPoint = (...restsOn: string[]) =>
    findBranchPoint(
      [{ path: join(cwd, 'edited.tfvars'), content: Buffer.from('b') }],
      restsOn.map((name) => join(cwd, name)),
    );
  return { cwd, git, branchPoint };
}

test('a file that the edit rests on must be the same where the branch starts', async () => {
  const { cwd, git, branchPoint } = await checkout();
  writeFiles({ 'main.tf': 'b', 'new.tf': 'a' }, cwd);
  await expect(branchPoint('main.tf')).rejects.toThrow('main.tf has changes that are not committed');
  await expect(branchPoint('new.tf')).rejects.toThrow('new.tf has changes that are not committed');
  await git('commit', '-am', 'Not pushed');
  await expect(branchPoint('main.tf')).rejects.toThrow('main.tf differs from the one on origin/main');
});

test('other changes, and files that git ignores or does not have, stop nothing', async () => {
  const { cwd, branchPoint } = await checkout();
  writeFiles({ 'notes.md': 'a' }, cwd);
  const outside = join('..', writeFiles({ 'a.tfvars': 'a' }).split('/').at(-1)!, 'a.tfvars');
  expect(await branchPoint('main.tf', 'secret.tfvars', outside)).toMatchObject({ files: [{ path: 'edited.tfvars' }] });
});
