import { z } from 'zod';
import { pointsSchema, samplesOf } from '../../model/sizing/samples.js';
import { MINUTE, SECOND } from '../../model/util/duration.js';
import { Failure, messageOf } from '../../model/util/errors.js';
import { parseJson } from '../../model/util/json.js';
import { request, rootCause, routeOf } from '../http/request.js';
import type { Kubectl } from '../kubernetes/kubectl.js';
import type { Prometheus, PrometheusAddress, Range, Series, ServiceAddress } from './port.js';

/** Prometheus's own limit for a query. */
const LIMIT_MS = 2 * MINUTE;

const answerSchema = z.object({
  status: z.literal('success'),
  // VictoriaMetrics answers with what it has if one of its stores is down.
  isPartial: z.boolean().optional(),
  data: z.object({ result: z.array(z.object({ metric: z.record(z.string(), z.string()), values: pointsSchema })) }),
});

export class PrometheusClient implements Prometheus {
  constructor(
    private readonly kubectl: Pick<Kubectl, 'raw'>,
    private readonly onCommand: (argv: readonly string[]) => void,
    private readonly env = process.env,
  ) {}

  async queryRange(address: PrometheusAddress, query: string, { fromMs, toMs, stepMs }: Range): Promise<Series[]> {
    const [start, end, step] = [fromMs, toMs, stepMs].map((milliseconds) => String(milliseconds / SECOND));
    const path = `/api/v1/query_range?${String(new URLSearchParams({ query, start, end, step } as Record<string, string>))}`;
    const body = 'url' in address ? await this.get(address.url, path) : await this.throughTheApi(address, path);
    const answer = parseJson(body, answerSchema);
    if (!answer) throw new Failure("its answer is not in Prometheus's format");
    if (answer.isPartial) throw new Failure('it says that its answer is partial');
    return answer.data.result.map(({ metric, values }) => ({
      labels: metric,
      samples: samplesOf(values, stepMs / SECOND),
    }));
  }

  private throughTheApi({ namespace, name, port, prefix }: ServiceAddress, path: string): Promise<string> {
    const service = `/api/v1/namespaces/${namespace}/services/${name}:${port}/proxy`;
    return this.kubectl.raw(service + prefix + path, { requestTimeoutMs: LIMIT_MS });
  }

  private async get(url: string, path: string): Promise<string> {
    const { env } = this;
    this.onCommand(['prometheus', 'GET', url + path]);
    const options = { method: 'GET', headers: login(env), body: undefined, redirect: 'manual', env } as const;
    const { status, text } = await request(
      url + path,
      { ...options, signal: AbortSignal.timeout(LIMIT_MS) },
      async (reply) => ({
        status: reply.status,
        text: await reply.text(),
      }),
    ).catch((error: unknown) => {
      throw new Failure(`it did not answer${routeOf(url, env)}: ${messageOf(rootCause(error))}`);
    });
    if (status < 300) return text;
    const said = parseJson(text, z.object({ error: z.string() }))?.error.slice(0, 300);
    const remedy =
      status === 401 || status === 403 ? '. Put its token or password in K3S_RESCALE_PROMETHEUS_TOKEN' : '';
    throw new Failure(`it answered ${status}${said ? `: ${said}` : ''}${remedy}`);
  }
}

function login({
  K3S_RESCALE_PROMETHEUS_USER: user,
  K3S_RESCALE_PROMETHEUS_TOKEN: token,
}: NodeJS.ProcessEnv): Record<string, string> {
  if (!token?.trim()) return {};
  // The error of a header that cannot be sent would quote it.
  if (!user && !/^[!-~]+$/.test(token.trim())) {
    throw new Failure(
      'K3S_RESCALE_PROMETHEUS_TOKEN has a space, a line break or another character that a token cannot have',
    );
  }
  return {
    authorization: user
      ? `Basic ${Buffer.from(`${user}:${token.trim()}`).toString('base64')}`
      : `Bearer ${token.trim()}`,
  };
}
