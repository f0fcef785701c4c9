import {
  chmodSync,
  lstatSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ClusterFile } from '../../../clients/project/cluster-file.js';
import { encodeText } from '../../../model/util/decode.js';
import { clusterYaml } from '../../support/cluster-yaml.js';
import { scratchDirectory } from '../../support/command.js';

const EDITED = clusterYaml().replaceAll('cax11', 'cax21');

async function project(content: string | Buffer = clusterYaml()) {
  const directory = scratchDirectory();
  const path = join(directory, 'cluster.yaml');
  writeFileSync(path, content);
  return { directory, path, file: (await ClusterFile.open(directory))! };
}

test('a directory without the file gives undefined', async () => {
  expect(await ClusterFile.open(scratchDirectory())).toBeUndefined();
});

test('saving keeps the encoding, the mode and a symlink, and can be done again', async () => {
  const { directory, path, file } = await project(encodeText(clusterYaml(), 'utf-16le-bom'));
  renameSync(path, join(directory, 'real.yaml'));
  symlinkSync('real.yaml', path);
  chmodSync(path, 0o664);

  await file.save(`${EDITED}\n`);
  await file.save(EDITED);

  expect(readFileSync(path)).toEqual(encodeText(EDITED, 'utf-16le-bom'));
  expect([lstatSync(path).isSymbolicLink(), statSync(path).mode & 0o777]).toEqual([true, 0o664]);
  expect([file.text, file.config.pools['worker-nbg1']?.serverType]).toEqual([EDITED, 'cax21']);
});

test("someone else's edit in the meantime is not overwritten", async () => {
  const { directory, path, file } = await project();
  writeFileSync(path, 'theirs');
  await expect(file.save(EDITED)).rejects.toThrow('was changed after it was read');
  expect([readFileSync(path, 'utf8'), readdirSync(directory)]).toEqual(['theirs', ['cluster.yaml']]);
});

test('a comment in Windows-1252 can be read, and is not mangled by a save', async () => {
  const { file } = await project(Buffer.from(`# größer\n${clusterYaml()}`, 'latin1'));
  await expect(file.save(file.text)).rejects.toThrow('Save it as UTF-8');
});

test('text that is not a valid cluster is not saved', async () => {
  const { path, file } = await project();
  await expect(file.save('version: 1')).rejects.toThrow('name: is missing');
  expect(readFileSync(path, 'utf8')).toBe(clusterYaml());
});
