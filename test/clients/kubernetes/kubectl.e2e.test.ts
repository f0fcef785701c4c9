// The real kubectl against a scripted server: how each kind of failure is told apart depends on kubectl's wording.
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { Conflict, Forbidden, NotFound } from '../../../clients/kubernetes/kubectl-errors.js';
import { Kubectl, type KubectlOptions } from '../../../clients/kubernetes/kubectl.js';
import { apiIsReady } from '../../../clients/kubernetes/port.js';
import { ensurePrograms } from '../../../lab/programs/programs.js';
import { Failure, Unreachable, UsageError } from '../../../model/util/errors.js';
import { scratchDirectory } from '../../support/command.js';

beforeAll(async () => {
  const { kubectl } = await ensurePrograms(['kubectl']);
  vi.stubEnv('PATH', `${dirname(kubectl)}:${process.env.PATH}`);
});

function kubeconfigFor(server: string, current = 'prod', encode = (text: string) => Buffer.from(text)) {
  const directory = scratchDirectory();
  const file = join(directory, 'kubeconfig');
  const lines = [
    `current-context: "${current}"`,
    `clusters: [{ name: c, cluster: { server: "${server}" } }]`,
    'contexts: [{ name: prod, context: { cluster: c } }, { name: broken, context: { cluster: none } }]',
  ];
  writeFileSync(file, encode(lines.join('\n')));
  vi.stubEnv('KUBECACHEDIR', directory);
  return file;
}

async function serve(listener: RequestListener, options: KubectlOptions = {}, path = '') {
  const server = createServer(listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const address = `http://127.0.0.1:${(server.address() as AddressInfo).port}${path}`;
  return { server, kubectl: new Kubectl({ kubeconfig: kubeconfigFor(address), ...options }) };
}

const status =
  (code: number, reason: string): RequestListener =>
  (_, response) =>
    response
      .writeHead(code, { 'content-type': 'application/json' })
      .end(JSON.stringify({ kind: 'Status', apiVersion: 'v1', status: 'Failure', code, reason, message: 'no' }));

const classOf = (call: Promise<unknown>) => call.then(String, (error: Error) => error.constructor);

describe('identity', () => {
  const address = 'https://127.0.0.1:9';

  test('names the context and the address, without its password', async () => {
    const kubectl = new Kubectl({ kubeconfig: kubeconfigFor('https://admin:hunter2@127.0.0.1:9/') });
    expect(await kubectl.identity()).toEqual({ context: 'prod', server: address });
  });

  test('is the same from a file saved on Windows', async () => {
    const windows = (text: string) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le');
    const kubectl = new Kubectl({ kubeconfig: kubeconfigFor(address, 'prod', windows) });
    expect(await kubectl.identity()).toEqual({ context: 'prod', server: address });
  });

  test.each([
    [
      'no kubeconfig',
      () => ({}),
      'No kubeconfig with a context was found at /nonexistent/kubeconfig. Pass --kubeconfig',
    ],
    ['a missing file', () => ({ kubeconfig: '/nonexistent/file' }), 'was found at /nonexistent/file.'],
    [
      'no current context',
      () => ({ kubeconfig: kubeconfigFor(address, '') }),
      'Pass --context with one of: broken, prod.',
    ],
    ['a mistyped context', () => ({ kubeconfig: kubeconfigFor(address), context: 'prd' }), 'Did you mean "prod"?'],
    [
      'a context with no server',
      () => ({ kubeconfig: kubeconfigFor(address), context: 'broken' }),
      'no valid server address',
    ],
  ])('%s is wrong usage', async (_, options, message) => {
    const error = await new Kubectl(options()).identity().catch((error: unknown) => error);
    expect(error).toBeInstanceOf(UsageError);
    expect(error).toMatchObject({ message: expect.stringContaining(message) });
  });
});

describe('failures', () => {
  test.each<[string, RequestListener, unknown]>([
    ['401', status(401, 'Unauthorized'), Failure],
    ['403', status(403, 'Forbidden'), Forbidden],
    ['404', status(404, 'NotFound'), NotFound],
    ['409', status(409, 'Conflict'), Conflict],
    ['429', status(429, 'TooManyRequests'), Unreachable],
    ['500 from etcd', status(500, ''), Unreachable],
    ['503', status(503, 'ServiceUnavailable'), Unreachable],
    ['504', status(504, 'Timeout'), Unreachable],
    ["a proxy's 502", (_, response) => response.writeHead(502).end('<html>Bad Gateway</html>'), Unreachable],
    [
      'a reply that is cut off',
      (_, response) => response.writeHead(200).write('{"items":[', () => response.destroy()),
      Unreachable,
    ],
    ['a reply that is no list', (_, response) => response.end('{}'), Failure],
  ])('%s', async (_, listener, expected) => {
    const { kubectl } = await serve(listener);
    expect(await classOf(kubectl.nodes())).toBe(expected);
  });

  test('silence ends at the limit', async () => {
    const { kubectl } = await serve(() => {}, { requestTimeoutMs: 300 });
    await expect(kubectl.nodes()).rejects.toThrow(Unreachable);
  });

  test('a closed port is no answer, and never a missing object', async () => {
    const { server, kubectl } = await serve(() => {});
    server.close();
    await expect(kubectl.node('a')).rejects.toThrow(Unreachable);
    await expect(kubectl.customResources()).rejects.toThrow(Unreachable);
    expect(await apiIsReady(kubectl)).toBe(false);
  });

  test('a denied request comes with a remedy, also from readyz', async () => {
    const { kubectl } = await serve(status(403, 'Forbidden'));
    await expect(apiIsReady(kubectl)).rejects.toThrow('Use a kubeconfig with that permission');
  });
});

test('a server address with a path keeps it', async () => {
  const { kubectl } = await serve((request, response) => response.end(request.url), {}, '/k8s/clusters/c-1');
  expect(await kubectl.raw('/readyz')).toMatch(/^\/k8s\/clusters\/c-1\/readyz(\?|$)/);
});
