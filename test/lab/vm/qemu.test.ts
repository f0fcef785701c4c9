import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { lastConsoleLines } from '../../../lab/vm/qemu.js';
import { scratchDirectory } from '../../support/command.js';

test('the end of each console is shown, and a simulated server has none', () => {
  const directory = scratchDirectory();
  for (const id of ['1', '2']) mkdirSync(join(directory, id));
  writeFileSync(join(directory, '2/console.log'), `${'booting\r\n'.repeat(100)}Kernel panic\r\n`);
  const lines = lastConsoleLines(directory);
  expect(lines).toEqual(['The console of server 2 ends with:', ...Array(19).fill('  booting'), '  Kernel panic']);
});
