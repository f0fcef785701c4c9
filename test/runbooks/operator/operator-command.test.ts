import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { runOperatorCommand, validateOperatorCommands } from '../../../runbooks/operator/operator-command.js';
import { sessionWith } from '../../support/session.js';

const hook = (run: string, timeout?: number) => ({ name: 'mine', run, timeout });

test('facts arrive by the environment, and stay text', async () => {
  const { session } = sessionWith({ kubernetes: { kubeconfig: '/etc/chosen' } });
  const say = hook('echo first; echo "$K3S_RESCALE_PHASE $K3S_RESCALE_CONTEXT $KUBECONFIG $K3S_RESCALE_NODE"');
  expect(await runOperatorCommand(session, 'before-drain', say, { NODE: '$(touch made); `touch made`' })).toEqual({
    ok: true,
    summary: '"mine" passed: before-drain prod /etc/chosen $(touch made); `touch made`',
  });
  expect(readdirSync(session.project.directory)).toEqual([]);
});

test('a failure quotes its last lines, without their colours', async () => {
  const { session } = sessionWith({});
  const result = await runOperatorCommand(
    session,
    'check',
    hook("seq 4; printf '\\033[31mno\\033[0m' >&2; exit 7"),
    {},
  );
  expect(result).toEqual({ ok: false, summary: '"mine" exited with 7: 3 / 4 / no' });
});

test("a failure that passes on Terraform's error does not quote the line of the variables file", async () => {
  const { session } = sessionWith({});
  const error = [
    'Error: Unterminated template string',
    '',
    '  on terraform.tfvars line 2:',
    '   2: db_password = "hunter2-s3cr3t',
    '',
    'No closing marker was found for the string.',
  ];
  for (const lines of [error, ['╷', ...error.map((line) => `\x1b[31m│\x1b[0m ${line}`), '╵']]) {
    writeFileSync(join(session.project.directory, 'error'), lines.join('\n'));
    const { summary } = await runOperatorCommand(session, 'before-drain', hook('cat error >&2; exit 1'), {});
    expect(summary).toBe(
      '"mine" exited with 1: Error: Unterminated template string / on terraform.tfvars line 2: / No closing marker was found for the string.',
    );
  }
});

test('a command that passes does not quote the line of the variables file', async () => {
  const { session } = sessionWith({});
  writeFileSync(join(session.project.directory, 'error'), '  on terraform.tfvars line 2:\n   2: pw = "hunter2\n');
  const { summary } = await runOperatorCommand(session, 'check', hook('cat error'), {});
  expect(summary).toBe('"mine" passed: on terraform.tfvars line 2:');
});

test('a command that hangs has failed, even if it exits 0 when it is ended', async () => {
  const { session } = sessionWith({});
  const result = await runOperatorCommand(
    session,
    'after-uncordon',
    hook('trap "exit 0" TERM; sleep 600 & wait', 300),
    {},
  );
  expect(result).toEqual({ ok: false, summary: '"mine" was ended after 0.3s (its timeout)' });
});

test('a process that a command leaves behind is not waited for', async () => {
  const { session } = sessionWith({});
  const { ok, summary } = await runOperatorCommand(session, 'before-drain', hook('sleep 600 & echo $!'), {});
  process.kill(Number(summary.split(': ')[1]));
  expect(ok).toBe(true);
});

test('Ctrl-C ends a running hook, and those of the way back still run', async () => {
  const stop = new AbortController();
  const { session } = sessionWith({}, { signal: stop.signal });
  const running = runOperatorCommand(session, 'before-drain', hook(': > started; sleep 600'), {});
  await vi.waitUntil(() => existsSync(join(session.project.directory, 'started')), { timeout: 30_000 });
  stop.abort(new Error('Stopped by SIGINT.'));
  await expect(running).rejects.toThrow('Stopped by SIGINT.');
  expect((await runOperatorCommand(session, 'after-uncordon', hook('true'), {})).ok).toBe(true);
});

test('every command that could never run is refused at once, and none is run', async () => {
  const good = ['touch made', 'A=1 true', 'if true; then :; fi', 'f () { :; }; f', '"$HOME"/x', '# note\ntrue', 'cd /'];
  const bad = ['echo "open', './plain.sh', './missing.sh now', 'no-such-program --now'];
  const { session } = sessionWith({ hooks: { afterUncordon: [...good, ...bad].map((run) => ({ run })) } });
  writeFileSync(join(session.project.directory, 'plain.sh'), 'true\n');
  const error = await validateOperatorCommands(session.settings, session.project.directory).catch((error) => error);
  expect(error.exitCode).toBe(2);
  expect(error.message.split('\n')).toEqual([
    expect.stringContaining('The after-uncordon hook "echo" cannot run: sh says'),
    expect.stringContaining('./plain.sh is missing or not executable'),
    expect.stringContaining('./missing.sh is missing or not executable'),
    expect.stringContaining('no-such-program is not on PATH'),
    'Nothing was changed.',
  ]);
  expect(readdirSync(session.project.directory)).toEqual(['plain.sh']);
});

test('after a stop, no hook before the drain begins, and those after the uncordon still run', async () => {
  const stopped = new Error('Stopped by SIGHUP.');
  const session = { ...sessionWith({}).session, signal: AbortSignal.abort(stopped) };
  await expect(runOperatorCommand(session, 'before-drain', hook('true'), {})).rejects.toBe(stopped);
  expect(await runOperatorCommand(session, 'after-uncordon', hook('true'), {})).toMatchObject({ ok: true });
});
