import type { Samples } from '../../model/sizing/samples.js';

/** A Service that is reached through the Kubernetes API, with the kubeconfig as the only credential. */
export interface ServiceAddress {
  readonly namespace: string;
  readonly name: string;
  readonly port: string;
  /** What comes before `/api/v1`. */
  readonly prefix: string;
}

export type PrometheusAddress = ServiceAddress | { readonly url: string };

export interface Series {
  readonly labels: Readonly<Record<string, string>>;
  readonly samples: Samples;
}

export interface Range {
  readonly fromMs: number;
  readonly toMs: number;
  readonly stepMs: number;
}

/** Prometheus's query API, which VictoriaMetrics and Thanos have too. */
export interface Prometheus {
  queryRange(address: PrometheusAddress, query: string, range: Range): Promise<Series[]>;
}
