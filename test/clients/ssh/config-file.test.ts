import { expect, test } from 'vitest';
import { settingsIn } from '../../../clients/ssh/config-file.js';
import { useHome } from '../../support/ssh.js';

test('a setting knows its own block and no earlier one, so that comparing two readings takes linear time', () => {
  const settings = settingsIn(useHome().write('config', 'Host a\n  Port 1\nHost b\n  Port 2\n'));
  expect(settings[1]).toMatchObject({ values: ['2'], conditions: [{ values: ['b'], conditions: [] }] });
});
