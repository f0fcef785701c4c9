import type { Host } from './host.js';
import type { K3sService } from './k3s/service.js';

/** What a guest's programs work on. */
export interface System extends Host {
  readonly k3s: K3sService | undefined;
}
