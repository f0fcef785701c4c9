import { expect, test } from 'vitest';
import { redactDeep, redactor } from '../../../model/util/secrets.js';

test.each(['http://ops:pw@proxy:3128', 'ops:pw@proxy:3128', 'socks5://ops:pw@proxy'])(
  'the password of the proxy %s is hidden, however short',
  (proxy) => {
    expect(redactor({ https_proxy: proxy })(`pw: ${proxy}`)).toBe(`pw: ${proxy.replace(':pw@', ':********@')}`);
  },
);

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
