import { expect, test } from 'vitest';
import { redactDeep, redactor } from '../../../model/util/secrets.js';

test('secrets are hidden wherever they are quoted, and other variables are not', () => {
  const redact = redactor({
    HCLOUD_TOKEN: 'abcd"efgh\n',
    TF_VAR_db_password: 'hunter2hunter2',
    TOKEN_FILE: '/etc/token',
    HOME: '/home/ops',
  });
  expect(redactDeep({ lines: ['a abcd"efgh b', 'hunter2hunter2 in /etc/token, /home/ops'], count: 2 }, redact)).toEqual(
    {
      lines: ['a ******** b', '******** in /etc/token, /home/ops'],
      count: 2,
    },
  );
});
