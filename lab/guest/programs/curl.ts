import { loopbackOf } from '../k3s/config.js';
import type { Program } from '../shell/process.js';

/** Reaches etcd's health and metrics on the guest's own loopback, and nothing else. */
export const curl: Program = async (process) => {
  const [url = ''] = process.options('g,globoff s,silent S,show-error noproxy= m,max-time=').operands;
  const { k3s } = process.system;
  const [, host, path] = /^http:\/\/(.*):2381(\/health|\/metrics)$/.exec(url) ?? [];
  const port = k3s && host === loopbackOf(k3s.config) ? k3s.runtime.hostPort(2381) : undefined;
  if (path === undefined || port === undefined) return process.fail(`(7) Failed to connect to ${url}`, 7);
  const body = await fetch(`http://127.0.0.1:${port}${path}`)
    .then((response) => response.text())
    .catch(() => process.fail('(52) Empty reply from server', 52));
  await process.context.stdout(body);
  return 0;
};
