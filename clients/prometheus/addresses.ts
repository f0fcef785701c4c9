import type { Service } from '../../model/kube/objects.js';
import { hasLabels } from '../../model/kube/selector.js';
import { UsageError } from '../../model/util/errors.js';
import type { PrometheusAddress, ServiceAddress } from './port.js';

const NAME = 'app.kubernetes.io/name';
const COMPONENT = 'app.kubernetes.io/component';

/** The labels that the usual charts and operators give their Services. Stores that keep more come first. */
const KNOWN: readonly { readonly labels: Readonly<Record<string, string>>; readonly prefix?: string }[] = [
  { labels: { [NAME]: 'vmsingle' } },
  { labels: { [NAME]: 'victoria-metrics-single' } },
  { labels: { [NAME]: 'vmselect' }, prefix: '/select/0/prometheus' },
  { labels: { [NAME]: 'thanos-query' } },
  { labels: { app: 'kube-prometheus-stack-prometheus' } },
  { labels: { app: 'prometheus-server' } },
  { labels: { app: 'prometheus-operator-prometheus' } },
  { labels: { app: 'rancher-monitoring-prometheus' } },
  { labels: { [NAME]: 'prometheus', [COMPONENT]: 'server' } },
  { labels: { [NAME]: 'prometheus', [COMPONENT]: 'prometheus' } },
  { labels: { 'operated-prometheus': 'true' } },
];

const WEB_PORTS = ['http-web', 'web', 'http'];
const SERVICE = /^([a-z0-9-]+)\/([a-z0-9-]+):([a-z0-9-]+)((?:\/[\w-][\w.:-]*)*)\/?$/;

export function findPrometheus(services: readonly Service[]): ServiceAddress[] {
  const found = KNOWN.flatMap(({ labels, prefix = '' }) =>
    services.filter(({ metadata }) => hasLabels(labels, metadata.labels)).map((service) => [service, prefix] as const),
  );
  return [...new Map(found)].flatMap(([{ metadata, spec }, prefix]) => {
    const port = spec.ports?.find(({ name = '' }) => WEB_PORTS.includes(name)) ?? spec.ports?.[0];
    return port ? { namespace: metadata.namespace, name: metadata.name, port: String(port.port), prefix } : [];
  });
}

/** No message quotes the text, which may hold a password. */
export function parseAddress(text: string): PrometheusAddress {
  const [, namespace, name, port, prefix = ''] = SERVICE.exec(text) ?? [];
  if (namespace && name && port) return { namespace, name, port, prefix };
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new UsageError(
      '--prometheus takes a URL such as http://localhost:9090, or a Service such as monitoring/prometheus:9090.',
    );
  }
  if (url.username + url.password + url.search + url.hash !== '') {
    throw new UsageError(
      'The URL of --prometheus must not contain a login or a query. Put a login in K3S_RESCALE_PROMETHEUS_USER and K3S_RESCALE_PROMETHEUS_TOKEN.',
    );
  }
  return { url: url.href.replace(/\/+$/, '') };
}

export function describeAddress(address: PrometheusAddress): string {
  return 'url' in address ? address.url : `${address.namespace}/${address.name}:${address.port}${address.prefix}`;
}
