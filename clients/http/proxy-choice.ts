// The proxy rules of Go's net/http, so that we take the same route as Terraform, its providers and kubectl.
import { BlockList, isIP } from 'node:net';
import { hostIn } from '../../model/util/url.js';

interface Proxy {
  /** The variable that names it. */
  readonly variable: string;
  /** It may hold a password. Undefined for a value that is not an HTTP or HTTPS proxy, such as a SOCKS one. */
  readonly url: URL | undefined;
}

/** The proxy that the environment names for this address, if any. */
export function proxyFor(target: URL, env: NodeJS.ProcessEnv): Proxy | undefined {
  const variable = firstSet(env, target.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY');
  if (variable === undefined || isExempt(target, env[firstSet(env, 'NO_PROXY') ?? ''] ?? '')) return undefined;
  const text = env[variable]?.trim() ?? '';
  const whole = text.includes('://') ? text : `http://${text}`;
  return { variable, url: /^https?:/i.test(whole) && URL.canParse(whole) ? new URL(whole) : undefined };
}

function firstSet(env: NodeJS.ProcessEnv, name: string): string | undefined {
  return [name, name.toLowerCase()].find((each) => (env[each] ?? '').trim() !== '');
}

function isExempt(target: URL, noProxy: string): boolean {
  const host = hostIn(target);
  const port = target.port === '' ? ({ 'https:': '443' }[target.protocol] ?? '80') : target.port;
  if (host === 'localhost' || isWithin(host, '127.0.0.0/8') || isWithin(host, '::1')) return true;
  return noProxy.split(',').some((each) => {
    const entry = each.trim().toLowerCase();
    if (entry === '*' || isWithin(host, entry)) return true;
    const [, bracketed, bare = '', onlyPort = port] = /^(?:\[(.+)\]|([^:]+))(?::(\d+))?$/.exec(entry) ?? [];
    const name = bracketed ?? bare.replace(/^\*\./, '.');
    if (name === '' || onlyPort !== port) return false;
    if (isIP(host)) return isWithin(host, name);
    // With a leading dot it means the subdomains alone.
    return name.startsWith('.') ? host.endsWith(name) : `.${host}`.endsWith(`.${name}`);
  });
}

/** `range` is an address, with or without the length of a prefix. */
function isWithin(host: string, range: string): boolean {
  const [, address = '', prefix] = /^([^/]+)(?:\/(\d+))?$/.exec(range) ?? [];
  const version = isIP(address);
  const [family, bits] = version === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  if (version === 0 || isIP(host) !== version || Number(prefix ?? bits) > bits) return false;
  const list = new BlockList();
  list.addSubnet(address, Number(prefix ?? bits), family);
  return list.check(host, family);
}
