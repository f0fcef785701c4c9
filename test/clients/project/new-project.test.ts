import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { writeProject } from '../../../clients/project/new-project.js';
import { newCluster } from '../../../model/cluster/starter.js';
import { UsageError } from '../../../model/util/errors.js';
import { scratchDirectory } from '../../support/command.js';

test.each(['.', '.github/prod'])('a file where the project in %s needs a directory is a usage error', async (path) => {
  const root = scratchDirectory();
  writeFileSync(join(root, '.github'), '');
  const workflow = { name: '.github/workflows/drift.yml', content: '' };
  const written = writeProject(join(root, path), newCluster('prod', 'nbg1', []), [workflow]);
  await expect(written).rejects.toThrow(UsageError);
  await expect(written).rejects.toThrow(/^Cannot write .*not a directory/);
  expect(readdirSync(root)).toEqual(['.github']);
});
