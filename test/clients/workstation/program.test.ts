import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runProgram } from '../../../clients/workstation/program.js';
import { scratchDirectory } from '../../support/command.js';

test('arguments stay text', async () => {
  const words = ['', 'a b', "it's", '$(id)', '`id`', '*', 'x\ny', '["0"]', 'a=b', '~'];
  const { stdout } = await runProgram('printf', ['%s|', ...words]);
  expect(stdout).toBe(`${words.join('|')}|`);
});

test('input, both streams and the exit code come through, by pipe or by file', async () => {
  const script = ['-c', 'cat; echo oops >&2; exit 3'];
  const expected = { code: 3, stdout: 'hello', stderr: 'oops\n', timedOut: false };
  expect(await runProgram('sh', script, { input: 'hello' })).toEqual(expected);
  const outputFiles = join(scratchDirectory(), 'log');
  expect(await runProgram('sh', script, { input: 'hello', outputFiles })).toEqual(expected);
});

test('a program that hangs is ended with its children', async () => {
  expect(await runProgram('sh', ['-c', 'sleep 600; true'], { timeoutMs: 20 })).toMatchObject({ timedOut: true });
});

test('cancelling throws the reason', async () => {
  const stop = new AbortController();
  const onLine = () => stop.abort(new Error('enough'));
  await expect(runProgram('sh', ['-c', 'echo up; sleep 600'], { signal: stop.signal, onLine })).rejects.toThrow(
    'enough',
  );
});

test('a missing program is named', async () => {
  await expect(runProgram('no-such-program', [])).rejects.toThrow('no-such-program was not found');
});
