import { z } from 'zod';
import { Failure, Unreachable } from '../../model/util/errors.js';
import { parseJson } from '../../model/util/json.js';

export class NotFound extends Failure {}

export class Forbidden extends Failure {}

/** Someone else wrote first: the resourceVersion that we sent is old, or the object exists already. */
export class Conflict extends Failure {}

/** The drain ran out of time. `drainBlockers` says what held it. */
export class DrainTimeout extends Failure {}

/** Admission control, or a second budget, turned an eviction down. It may be granted later. */
export class EvictionDenied extends Failure {}

const REFUSED_CREDENTIALS = /\(Unauthorized\)|must be logged in|provide credentials|getting credentials/;
const BAD_CERTIFICATE = /x509: |tls: (bad|expired|unknown) certificate/;
const SERVER_TROUBLE =
  /^Error from server \((InternalError|ServiceUnavailable|TooManyRequests|(Server)?Timeout|Expired)\)/m;
const CONNECTION_TROUBLE = new RegExp(
  [
    'Unable to connect to the server',
    'connection to the server',
    'connection (refused|reset|lost)',
    'network connection',
    'no route to host',
    'broken pipe',
    '\\bEOF\\b',
    'GOAWAY',
    'stream error',
    'i/o timeout',
    'handshake timeout',
    'deadline exceeded',
    'Client\\.Timeout',
    'request canceled',
    'error when reading response body',
    'unable to handle the request',
    'an error on the server',
    'too many requests',
    'etcdserver: ',
    // What kubectl concludes when the discovery of resource types got no answer.
    "doesn't have a resource type",
    // Errors from etcd or from the tunnel to a kubelet are a 500 with no reason in brackets.
    '^Error from server: ',
  ].join('|'),
  'm',
);

const statusSchema = z.object({ kind: z.literal('Status'), message: z.string() });

/** Turns what a failed kubectl wrote into the error that says whether asking again may work. */
export function kubectlError(stderr: string, server: string): Failure {
  const reason = reasonIn(stderr);
  if (SERVER_TROUBLE.test(reason)) return noAnswer(server, reason);
  if (/\((Conflict|AlreadyExists)\)/.test(reason)) return new Conflict(reason);
  if (reason.includes('(NotFound)')) return new NotFound(reason);
  if (/\(Forbidden\)| is forbidden: /.test(reason)) {
    return new Forbidden(
      `Kubernetes at ${server} denied a request: ${reason}\nUse a kubeconfig with that permission (--kubeconfig, --context).`,
    );
  }
  if (REFUSED_CREDENTIALS.test(reason) || BAD_CERTIFICATE.test(reason)) {
    return new Failure(
      `Could not log in to Kubernetes at ${server}: ${reason}\n` +
        'Renew the kubeconfig (each k3s server has one in /etc/rancher/k3s/k3s.yaml), then run this again.',
    );
  }
  return CONNECTION_TROUBLE.test(reason) ? noAnswer(server, reason) : new Failure(`kubectl failed: ${reason}`);
}

/**
 * Like `kubectlError`, for an HTTP reply. kubectl's proxy reports its own trouble, a refused certificate included, as a
 * bare 5xx.
 */
export function apiError({ status, body }: { status: number; body: string }, server: string): Failure {
  const said = parseJson(body, statusSchema);
  const reason = said?.message ?? reasonIn(body);
  const isLogin = !said && (REFUSED_CREDENTIALS.test(reason) || BAD_CERTIFICATE.test(reason));
  if ((status >= 500 || status === 429) && !isLogin) return noAnswer(server, reason);
  return kubectlError(`Error from server (${STATUS_REASONS[status] ?? status}): ${reason}`, server);
}

const STATUS_REASONS: Readonly<Record<number, string>> = {
  401: 'Unauthorized',
  403: 'Forbidden',
  404: 'NotFound',
  409: 'Conflict',
};

export function noAnswer(server: string, reason: string): Unreachable {
  return new Unreachable(`Kubernetes at ${server} did not answer: ${reason}`);
}

export function validated<Value>(schema: z.ZodType<Value>, reply: unknown, what: string): Value {
  const result = schema.safeParse(reply);
  if (result.success) return result.data;
  const issues = result.error.issues.slice(0, 3).map(({ path, message }) => `${path.join('.')}: ${message}`);
  throw new Failure(`Kubernetes sent ${what} in a form that is not understood (${issues.join('; ')}).`);
}

/** Leaves out log lines and warnings: a metrics server that is down fills stderr, whatever the outcome. */
export function reasonIn(stderr: string): string {
  const lines = stderr.split('\n').filter((line) => line.trim() !== '');
  const own = lines.filter((line) => !/^([IWE]\d{4} |Warning: )/.test(line));
  return [...new Set(own.length > 0 ? own : lines)].slice(-3).join('\n').slice(0, 2000) || 'it gave no reason';
}
