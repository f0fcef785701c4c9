import { expect, onTestFinished, test } from 'vitest';
import { Shells } from '../../../clients/ssh/shells.js';

function open() {
  const shells = new Shells();
  onTestFinished(() => shells.close());
  return (...argv: string[]) => shells.run(argv, new AbortController().signal);
}

test("each command gets its own words, output and exit code, and none of the next one's input", async () => {
  const run = open();
  const word = `it's "$HOME" \`id\`\n; exit`;
  expect(await run('printf', '%s', word)).toEqual({ code: 0, stdout: word, stderr: '' });
  expect(await run('sh', '-c', 'cat; printf no >&2; exit 3')).toEqual({ code: 3, stdout: '', stderr: 'no' });
  expect(await run('/no/such/program')).toMatchObject({ code: 127 });
});

test('a shell is used again, but never for two commands at once', async () => {
  const run = open();
  const shellOf = async () => (await run('sh', '-c', 'echo $PPID')).stdout;
  const atOnce = await Promise.all([shellOf(), shellOf()]);
  expect(atOnce[0]).not.toBe(atOnce[1]);
  expect(atOnce).toContain(await shellOf());
});

test('a shell that is killed fails its command, and is not used again', async () => {
  const run = open();
  await expect(run('sh', '-c', 'kill -9 $PPID')).rejects.toThrow('its shell ended');
  expect(await run('true')).toMatchObject({ code: 0 });
});
