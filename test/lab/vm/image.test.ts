import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ensureImage, fingerprint } from '../../../lab/vm/image.js';
import { scratchDirectory } from '../../support/command.js';

test('the fingerprint follows the content and the name of each input, and not its place', () => {
  const tree = (text: string) => {
    const directory = scratchDirectory();
    mkdirSync(join(directory, 'etc'));
    writeFileSync(join(directory, 'etc/a'), text);
    return directory;
  };
  const [one, same, edited, renamed] = [tree('1'), tree('1'), tree('2'), tree('1')];
  renameSync(join(renamed, 'etc/a'), join(renamed, 'etc/b'));
  expect(fingerprint([same])).toBe(fingerprint([one]));
  expect(new Set([one, edited, renamed].map((each) => fingerprint([each]))).size).toBe(3);
});

test.runIf(process.platform === 'linux' && process.arch === 'x64')(
  'a missing program is named, with its package',
  async () => {
    const env = { PATH: scratchDirectory(), XDG_CACHE_HOME: scratchDirectory() };
    await expect(ensureImage({ env })).rejects.toThrow(
      /need qemu-system-x86_64, .*mmdebstrap.*\n {2}sudo apt-get install --no-install-recommends qemu-system-x86 .*mmdebstrap/,
    );
  },
);
