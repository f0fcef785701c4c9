// One module from a git source, called for each pool, with the types in a nested input.
import { readFileSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, scratchDirectory } from '../support/command.js';
import { expectCleanLedger, startOwnLab } from '../support/lab.js';
import { editText, expectAtRest, expectEmptyPlan, expectExit, serverOf } from '../support/resize.js';
import { part } from '../support/story.js';

test('each refusal has a remedy that works, and the pool is rolled without an edit by hand', async () => {
  const lab = await startOwnLab({ layout: 'hcl', module: join(ROOT, 'test/fixtures/modules/pools') });
  const read = (file: string) => readFileSync(join(lab.dir, file), 'utf8');
  const variables = read('terraform.tfvars');
  const upstream = { ...lab, dir: join(scratchDirectory(), 'pool') };
  const git = async (...args: string[]) =>
    expectExit(
      await lab.run('git', ['-c', 'user.name=A', '-c', 'user.email=a@example.com', ...args], { cwd: upstream.dir }),
      0,
    );
  const release = async () => {
    await git('add', '.');
    await git('commit', '-m', 'Release');
    expectExit(await lab.terraform(['get', '-update']), 0);
  };
  const refusalOf = async (...args: string[]) => {
    const { stderr } = expectExit(await lab.cli([...args, '--write', '--yes']), 1);
    expect(read('terraform.tfvars')).toBe(variables);
    return stderr.replace(/\s+/g, ' ');
  };
  renameSync(join(lab.dir, 'pool'), upstream.dir);
  editText(lab, 'main.tf', /"\.\/pool"/g, `"git::file://${upstream.dir}"`);
  await git('init');

  await part('ignore_changes is named as the cause', async () => {
    const putBack = editText(
      upstream,
      'main.tf',
      '  network {',
      '  lifecycle { ignore_changes = [server_type] }\n  network {',
    );
    await release();
    expect(await refusalOf('set', 'workers', 'cax21')).toMatch(
      /workers\/main\.tf:\d+ has ignore_changes for server_type/,
    );
    putBack();
  });

  await part(
    'a label that follows the type needs --allow-attribute, and keep_disk that is not offered is refused',
    async () => {
      editText(
        upstream,
        'main.tf',
        '  network {',
        '  labels = var.pool.type == "cax11" ? {} : { big = "yes" }\n  network {',
      );
      await release();
      expect(await refusalOf('set', 'workers', 'cax21')).toMatch(/every file is as it was.*--allow-attribute labels/);
      expect(await refusalOf('apply', 'workers', '--to', 'cax21', '--keep-disk')).toMatch(
        /sets keep_disk.*keep_disk = true.*run this again/,
      );
    },
  );
  const flags = ['--yes', '--allow-attribute', 'labels'];

  await part('one worker cannot differ from its pool, and the commands that are given resize it alone', async () => {
    const remedy = await refusalOf('set', 'workers/1', 'cax21');
    const commands = [...remedy.matchAll(/"k3s-rescale ([^"]+)"/g)].map(([, line]) => line!);
    expect(commands).toEqual(['set workers cax21 --write', 'apply lab-workers-1']);
    for (const line of commands) expectExit(await lab.cli([...line.split(' '), ...flags]), 0);
    expectCleanLedger(await lab.ledger(), { typeChanges: 1 });
  });

  await part("from a checkout that missed that, --to edits the pool's one value and rolls the rest", async () => {
    const edited = read('terraform.tfvars');
    expect(edited).toBe(variables.replace('"cax11", count = 3', '"cax21", count = 3'));
    editText(lab, 'terraform.tfvars', edited, variables);
    expectExit(await lab.cli(['apply', 'workers', '--to', 'cax21', '--write', ...flags]), 0);
    expect(read('terraform.tfvars')).toBe(edited);
    expectCleanLedger(await lab.ledger(), { typeChanges: 3 });
    expect((await serverOf(lab, 'lab-system-0')).server_type.name).toBe('cax11');
    await expectAtRest(lab);
    await expectEmptyPlan(lab);
  });

  await part('once the module has keep_disk, the same command keeps the disk', async () => {
    editText(upstream, 'main.tf', '  network {', '  keep_disk = true\n  network {');
    await release();
    const command = ['apply', 'system', '--to', 'cax21', '--keep-disk', '--write', '--accept', 'api-downtime'];
    expectExit(await lab.cli([...command, ...flags]), 0);
    expect(await serverOf(lab, 'lab-system-0')).toMatchObject({
      server_type: { name: 'cax21' },
      primary_disk_size: 40,
    });
    expectCleanLedger(await lab.ledger(), { typeChanges: 4 });
  });
});
