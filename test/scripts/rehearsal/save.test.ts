import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { type ClusterCopy, COPY_HEADER } from '../../../model/copy/copy.js';
import { saveCopy } from '../../../scripts/rehearsal/save.js';
import { scratchDirectory } from '../../support/command.js';

const COPY = { ...COPY_HEADER, datastore: 'etcd' } as ClusterCopy;

function fileWith(text: string): string {
  const file = join(scratchDirectory(), 'file');
  writeFileSync(file, text);
  return file;
}

test.each(['', JSON.stringify(COPY_HEADER)])('a copy replaces %j', (text) => {
  expect(JSON.parse(readFileSync(saveCopy(COPY, fileWith(text)), 'utf8'))).toEqual(COPY);
});

test.each(['worker_type = "cax11"\n', '{"version": 4, "resources": []}'])('a copy does not replace %j', (text) => {
  const file = fileWith(text);
  expect(() => saveCopy(COPY, file)).toThrow('is not a copy of a cluster');
  expect(readFileSync(file, 'utf8')).toBe(text);
});
