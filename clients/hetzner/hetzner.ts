import { z } from 'zod';
import { actionSchema, floatingIpSchema, serverSchema, serverTypeSchema } from '../../model/hetzner/objects.js';
import type { FloatingIp, HetznerAction, HetznerServer, HetznerType } from '../../model/hetzner/objects.js';
import type { Cloud } from './port.js';
import { tokenName } from './token.js';
import { HetznerRefusal, Transport, type TransportOptions } from './transport.js';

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

  async currency(): Promise<string> {
    const schema = z.object({ pricing: z.object({ currency: z.string() }) });
    return (await this.transport.read('/pricing', schema)).pricing.currency;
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
