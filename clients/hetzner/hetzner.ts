import { z } from 'zod';
import {
  actionSchema,
  floatingIpSchema,
  pricingSchema,
  serverSchema,
  serverTypeSchema,
} from '../../model/hetzner/objects.js';
import type { FloatingIp, HetznerAction, HetznerServer, HetznerType, Pricing } from '../../model/hetzner/objects.js';
import { pointsSchema, type Samples, samplesOf } from '../../model/sizing/samples.js';
import type { Cloud } from './port.js';
import { tokenName } from './token.js';
import { HetznerRefusal, PAGE_SIZE, Transport, type TransportOptions } from './transport.js';

/** A server with volumes can have thousands of actions, and the request budget is shared with the cluster. */
const MOST_ACTION_PAGES = 3;
/** The shortest step that fits 30 days into one reply, which holds 500 samples. */
const METRICS_STEP_SECONDS = 5400;

const metricsSchema = z.object({
  metrics: z.object({
    step: z.number().positive(),
    time_series: z.record(z.string(), z.object({ values: pointsSchema })),
  }),
});

export class Hetzner implements Cloud {
  private readonly transport: Transport;

  constructor(options: TransportOptions = {}) {
    this.transport = new Transport(options);
  }

  get tokenName(): string {
    return tokenName(this.transport.credentials);
  }

  async server(id: number): Promise<HetznerServer> {
    return (await this.transport.read(`/servers/${id}`, z.object({ server: serverSchema }))).server;
  }

  servers(): Promise<HetznerServer[]> {
    return this.transport.readAll('servers', serverSchema);
  }

  serverTypes(): Promise<HetznerType[]> {
    return this.transport.readAll('server_types', serverTypeSchema);
  }

  async floatingIp(id: number): Promise<FloatingIp> {
    return (await this.transport.read(`/floating_ips/${id}`, z.object({ floating_ip: floatingIpSchema }))).floating_ip;
  }

  async pricing(): Promise<Pricing> {
    return (await this.transport.read('/pricing', z.object({ pricing: pricingSchema }))).pricing;
  }

  async hasChangedTypeSince(serverId: number, time: string): Promise<boolean> {
    for (let page = 1; page <= MOST_ACTION_PAGES; page++) {
      const path = `/servers/${serverId}/actions?status=success&sort=id:desc&per_page=${PAGE_SIZE}&page=${page}`;
      const { actions } = await this.transport.read(path, z.object({ actions: z.array(actionSchema) }));
      const since = actions.filter(({ started }) => Date.parse(started) >= Date.parse(time));
      if (since.some(({ command }) => command === 'change_server_type')) return true;
      if (since.length < PAGE_SIZE) break;
    }
    return false;
  }

  async cpuHistory(serverId: number, from: number, to: number): Promise<Samples> {
    const [start, end] = [new Date(from).toISOString(), new Date(to).toISOString()];
    const query = new URLSearchParams({ type: 'cpu', start, end, step: String(METRICS_STEP_SECONDS) });
    const { metrics } = await this.transport.read(`/servers/${serverId}/metrics?${String(query)}`, metricsSchema);
    // Hetzner counts 100 for each busy core, and widens the step without saying so.
    return samplesOf(metrics.time_series.cpu?.values ?? [], metrics.step, 1 / 100);
  }

  async recentActions(serverId: number): Promise<HetznerAction[]> {
    const path = `/servers/${serverId}/actions?sort=id:desc&per_page=5`;
    return (await this.transport.read(path, z.object({ actions: z.array(actionSchema) }))).actions;
  }

  async sendPowerAction(serverId: number, action: 'shutdown' | 'poweroff' | 'poweron'): Promise<void> {
    await this.transport.send('POST', `/servers/${serverId}/actions/${action}`);
  }

  /** No endpoint reports a token's rights, so this tries an empty update of a server that cannot exist. */
  async tokenIsReadOnly(): Promise<boolean> {
    try {
      await this.transport.sendUntilAnswered('PUT', '/servers/0');
      return false;
    } catch (error) {
      if (error instanceof HetznerRefusal) return ['token_readonly', 'forbidden'].includes(error.code);
      throw error;
    }
  }
}
