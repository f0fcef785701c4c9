import type { FloatingIp, HetznerAction, HetznerServer, HetznerType, Pricing } from '../../model/hetzner/objects.js';
import type { Samples } from '../../model/sizing/samples.js';

/**
 * The Hetzner Cloud API. It has no call that changes a type: only Terraform does that. A call throws `Unreachable` if it
 * got no answer, and `HetznerRefusal` if asking again would not help.
 */
export interface Cloud {
  /** Where the token is from, for a message. By default, `HCLOUD_TOKEN`. */
  readonly tokenName?: string;
  server(id: number): Promise<HetznerServer>;
  servers(): Promise<HetznerServer[]>;
  serverTypes(): Promise<HetznerType[]>;
  floatingIp(id: number): Promise<FloatingIp>;
  pricing(): Promise<Pricing>;
  /** False proves nothing: Hetzner does not say how long it keeps a server's actions. */
  hasChangedTypeSince(serverId: number, time: string): Promise<boolean>;
  /** The cores in use between two times, which are in milliseconds since 1970. */
  cpuHistory(serverId: number, from: number, to: number): Promise<Samples>;
  /** The last few, newest first. */
  recentActions(serverId: number): Promise<HetznerAction[]>;
  tokenIsReadOnly(): Promise<boolean>;
  /**
   * Only the guard may call this. `shutdown` presses the power button, and `poweroff` cuts the power. It is sent once:
   * the server's status tells the outcome.
   */
  sendPowerAction(serverId: number, action: 'shutdown' | 'poweroff' | 'poweron'): Promise<void>;
}
