import { loopbackOf } from '../k3s/config.js';
import { dbInfo } from '../k3s/db-info.js';
import type { K3sService } from '../k3s/service.js';
import type { Program } from '../shell/process.js';

/** Reaches etcd's health and metrics, and k3s's list of members, on the guest's own loopback. It reaches nothing else. */
export const curl: Program = async (process) => {
  const options = process.options('g,globoff s,silent S,show-error k,insecure noproxy= m,max-time=');
  const [url = ''] = options.operands;
  const { k3s } = process.system;
  const page = k3s && (etcdPage(k3s, url) ?? membersPage(k3s, url));
  if (!page) return process.fail(`(7) Failed to connect to ${url}`, 7);
  if (url.startsWith('https:') && !options.has('k')) {
    process.fail('(60) SSL certificate problem: unable to get local issuer certificate', 60);
  }
  await process.context.stdout(await page().catch(() => process.fail('(52) Empty reply from server', 52)));
  return 0;
};

type Page = () => Promise<string>;

function etcdPage({ config, runtime }: K3sService, url: string): Page | undefined {
  const [, host, path] = /^http:\/\/(.*):2381(\/health|\/metrics)$/.exec(url) ?? [];
  const port = host === loopbackOf(config) ? runtime.hostPort(2381) : undefined;
  if (path === undefined || port === undefined) return undefined;
  return async () => (await fetch(`http://127.0.0.1:${port}${path}`)).text();
}

function membersPage({ config, runtime }: K3sService, url: string): Page | undefined {
  const [, host] = /^https:\/\/(.*):6443\/db\/info$/.exec(url) ?? [];
  if ((host !== '127.0.0.1' && host !== loopbackOf(config)) || runtime.hostPort(6443) === undefined) return undefined;
  const port = runtime.hostPort(2379);
  return () => (port === undefined ? Promise.resolve('404 page not found\n') : dbInfo(port));
}
