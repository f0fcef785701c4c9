import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { withAppendix } from '../../../scripts/action/appendix.js';
import { scratchDirectory } from '../../support/command.js';

function appended(text: string): string {
  const file = join(scratchDirectory(), 'plan.md');
  writeFileSync(file, text);
  return withAppendix('verdict', file);
}

test('the file follows the verdict, which stands alone if the file is empty or missing', () => {
  const missing = withAppendix('verdict', join(scratchDirectory(), 'none.md'));
  expect([appended('plan\n'), appended('\n'), missing]).toEqual(['verdict\n\n---\n\nplan', 'verdict', 'verdict']);
});

test('a file that is too long for a comment is cut at the end of a line', () => {
  const comment = appended('| a row |\n'.repeat(10_000));
  expect(comment.length).toBeLessThanOrEqual(65_000);
  expect(comment).toMatch(/^verdict\n[^]*\| a row \|\n\nThe rest does not fit into a comment\.$/);
});
