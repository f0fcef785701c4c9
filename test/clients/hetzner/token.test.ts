import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { Hetzner } from '../../../clients/hetzner/hetzner.js';
import { findCredentials, tokenNotice } from '../../../clients/hetzner/token.js';
import { encodeText } from '../../../model/util/decode.js';
import { messageOf } from '../../../model/util/errors.js';
import { scratchDirectory } from '../../support/command.js';
import { testCloud } from '../../support/lab-cloud.js';

const FILE = `active_context = "prod"

[[contexts]]
  name = "staging"
  token = "zq7staging"
  [contexts.preferences]
    endpoint = "http://127.0.0.1:9/v1/"

[[contexts]]
  name = "prod"
  token = "zq7prod"
`;

function homeWith(content: string | Buffer) {
  const HOME = scratchDirectory();
  const file = join(HOME, '.config/hcloud/cli.toml');
  mkdirSync(join(file, '..'), { recursive: true });
  writeFileSync(file, content);
  return { HOME, file };
}

test.each(['utf-8', 'utf-8-bom', 'utf-16le-bom'] as const)(
  'the active context is used and named, in %s',
  (encoding) => {
    const { HOME, file } = homeWith(encodeText(FILE.replaceAll('\n', '\r\n'), encoding));
    const credentials = findCredentials({ HOME, HCLOUD_TOKEN: '' });
    expect(credentials).toMatchObject({ token: 'zq7prod', endpoint: 'https://api.hetzner.cloud/v1' });
    expect(tokenNotice(credentials)).toBe(
      `HCLOUD_TOKEN is not set, so the token of the hcloud context "prod" is used, from ${file}.`,
    );
  },
);

test('HCLOUD_CONFIG and HCLOUD_CONTEXT choose, and a token goes to the endpoint of its context', () => {
  const env = { HOME: scratchDirectory(), HCLOUD_CONFIG: homeWith(FILE).file, HCLOUD_CONTEXT: 'staging' };
  expect(findCredentials(env)).toMatchObject({ token: 'zq7staging', endpoint: 'http://127.0.0.1:9/v1' });
  expect(findCredentials({ ...env, HCLOUD_ENDPOINT: 'http://127.0.0.1:8' }).endpoint).toBe('http://127.0.0.1:8');
});

test('HCLOUD_TOKEN comes first, whatever is in the file', () => {
  const credentials = findCredentials({ HOME: homeWith('[[').HOME, HCLOUD_TOKEN: 'mine', HCLOUD_CONTEXT: 'prod' });
  expect([credentials.token, tokenNotice(credentials)]).toEqual(['mine', undefined]);
});

test.each<[string, NodeJS.ProcessEnv, RegExp]>([
  [FILE, { HCLOUD_CONTEXT: 'pord' }, /no context "pord"[^]*HCLOUD_CONTEXT: staging, prod/],
  [FILE.replace(/.*/, ''), {}, /no active context/],
  [FILE, { HCLOUD_CONFIG: '/nonexistent/cli.toml' }, /no active context[^]*hcloud context create/],
  [FILE, { HCLOUD_CONFIG: import.meta.dirname }, /cannot be read \(EISDIR\)/],
  [FILE.replace('"zq7prod"', '"zq7prod'), {}, /not valid TOML at line 11/],
  [FILE.replace('"zq7prod"', '["zq7prod"]'), {}, /does not list contexts/],
  [FILE.replace('zq7prod', 'zq7 prod'), {}, /"prod" is empty or holds a space/],
])('mistake %# is named, and no token with it', (content, env, says) => {
  const find = () => findCredentials({ HOME: homeWith(content).HOME, ...env });
  expect(find).toThrow(/^HCLOUD_TOKEN is not set/);
  expect(find).toThrow(says);
  expect(find).not.toThrow(/zq7/);
});

test("Hetzner's refusal names the context", async () => {
  const { cloud } = await testCloud();
  const hetzner = new Hetzner({ env: { HOME: homeWith(FILE).HOME, HCLOUD_ENDPOINT: cloud.endpoint } });
  expect(await hetzner.servers().catch(messageOf)).toMatch(/unauthorized[^]*in place of the token of .* "prod"/);
});
