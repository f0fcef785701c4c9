import { z } from 'zod';
import { SECOND } from '../../model/util/duration.js';
import type { EtcdMemberHealth } from '../../model/guest/facts.js';
import { parseJson } from '../../model/util/json.js';
import { commandFailure, ForwardingRefused, outputOf, type RemoteHost } from '../ssh/remote-host.js';

/** Where k3s has etcd serve its health and metrics, on loopback and without credentials. */
const METRICS_PORT = 2381;
const TIMEOUT = 15 * SECOND;
const TRIES = 3;
const CURL_NO_ANSWER = [7, 28, 52, 56];
/** The exit codes for a missing program: 1 from sudo, and 127 from a shell. */
const NO_CURL = [1, 127];

const healthSchema = z.object({ health: z.string(), reason: z.string().optional() });

/**
 * Queries the etcd member on a server. A member that does not answer is unhealthy; a server that cannot be reached is
 * `Unreachable`.
 */
export async function etcdMemberHealth(host: RemoteHost, port = METRICS_PORT): Promise<EtcdMemberHealth> {
  for (let tries = 0; tries < TRIES; tries++) {
    for (const get of [getOverIpv4, getOverIpv6]) {
      const [health, metrics] = await Promise.all([get(host, port, '/health'), get(host, port, '/metrics')]);
      if (health !== undefined && metrics !== undefined) return judge(health, metrics);
    }
    // SSH itself may have failed. This throws if it is still failing.
    await outputOf(host, ['true']);
  }
  return {
    healthy: false,
    hasLeader: false,
    isLeader: false,
    learner: false,
    reason: `etcd does not answer on port ${port}`,
  };
}

function judge(healthText: string, metrics: string): EtcdMemberHealth {
  const isSet = (gauge: string): boolean => new RegExp(`^etcd_server_${gauge} 1$`, 'm').test(metrics);
  const facts = { hasLeader: isSet('has_leader'), isLeader: isSet('is_leader'), learner: isSet('is_learner') };
  const reply = parseJson(healthText, healthSchema);
  if (!facts.hasLeader) return { ...facts, healthy: false, reason: 'etcd has no leader' };
  if (reply?.health === 'true') return { ...facts, healthy: true };
  return { ...facts, healthy: false, reason: `etcd says it is unhealthy${reply?.reason ? `: ${reply.reason}` : ''}` };
}

/** The body, whatever the status; `undefined` for no answer. */
async function getOverIpv4(host: RemoteHost, port: number, path: string): Promise<string | undefined> {
  let tunnel;
  try {
    tunnel = await host.forward(port);
  } catch (error) {
    if (error instanceof ForwardingRefused) return getWithCurl(host, `http://127.0.0.1:${port}${path}`, CURL_NO_ANSWER);
    throw error;
  }
  try {
    return await (
      await fetch(`http://127.0.0.1:${tunnel.port}${path}`, { signal: AbortSignal.timeout(TIMEOUT) })
    ).text();
  } catch {
    return undefined;
  } finally {
    tunnel.close();
  }
}

/** etcd listens only on `::1` if the cluster's first service range is IPv6. A missing curl counts as no answer here. */
function getOverIpv6(host: RemoteHost, port: number, path: string): Promise<string | undefined> {
  return getWithCurl(host, `http://[::1]:${port}${path}`, [...CURL_NO_ANSWER, ...NO_CURL]);
}

/** Used where sshd forbids forwarding, as with kube-hetzner. k3s's installer needs curl, so the node has it. */
async function getWithCurl(host: RemoteHost, url: string, silences: readonly number[]): Promise<string | undefined> {
  const argv = ['curl', '-gsS', '--noproxy', '*', '--max-time', String(TIMEOUT / SECOND), url];
  const result = await host.run(argv, { repeatable: true });
  if (result.code === 0) return result.stdout;
  if (silences.includes(result.code)) return undefined;
  throw commandFailure(host, argv, result);
}
