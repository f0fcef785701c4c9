import { expect, test } from 'vitest';
import { proxyFor } from '../../../clients/http/proxy-choice.js';

const API = 'https://api.hetzner.cloud/v1';
const chosen = (url: string, env: NodeJS.ProcessEnv) => proxyFor(new URL(url), env)?.url?.origin;

test.each<[string, NodeJS.ProcessEnv, string | undefined]>([
  [API, { HTTPS_PROXY: 'http://a:1', https_proxy: 'http://b:1' }, 'http://a:1'],
  [API, { HTTPS_PROXY: '', https_proxy: 'b:1' }, 'http://b:1'],
  [API, { HTTP_PROXY: 'http://a:1' }, undefined],
  [API, { HTTPS_PROXY: 'socks5://a:1' }, undefined],
  ['http://hooks.example', { http_proxy: 'https://a:1', HTTPS_PROXY: 'http://b:1' }, 'https://a:1'],
  ['http://localhost:8', { HTTP_PROXY: 'http://a:1' }, undefined],
  ['http://127.0.0.9:8', { HTTP_PROXY: 'http://a:1' }, undefined],
  ['http://[::1]:8', { HTTP_PROXY: 'http://a:1' }, undefined],
])('%s with %j goes through %s', (url, env, proxy) => {
  expect(chosen(url, env)).toBe(proxy);
});

test.each<[string, string, boolean]>([
  ['*', API, true],
  ['example.com, Hetzner.Cloud', API, true],
  ['api.hetzner.cloud', API, true],
  ['.hetzner.cloud', API, true],
  ['*.hetzner.cloud', API, true],
  ['.api.hetzner.cloud', API, false],
  ['zner.cloud', API, false],
  ['hetzner.cloud:443', API, true],
  ['hetzner.cloud:80', API, false],
  [',, ,:443', API, false],
  ['10.0.0.0/8', 'https://10.2.3.4', true],
  ['10.0.0.0/8,10.0.0.0/99', 'https://11.2.3.4', false],
  ['10.2.3.4:8443', 'https://10.2.3.4:8443', true],
  ['3.4', 'https://10.2.3.4', false],
  ['fd00::/8', 'https://[fd00::1]', true],
  ['fd00:0::1', 'https://[fd00::1]', true],
  ['[fd00::1]:8443', 'https://[fd00::1]', false],
])('NO_PROXY=%s exempts %s: %s', (noProxy, url, isExempt) => {
  for (const name of ['NO_PROXY', 'no_proxy']) {
    expect(chosen(url, { HTTPS_PROXY: 'http://a:1', [name]: noProxy }) === undefined).toBe(isExempt);
  }
});
