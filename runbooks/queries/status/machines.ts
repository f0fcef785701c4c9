import type { GuestFacts } from '../../../model/guest/facts.js';
import { addressesOf, type ServerAddresses } from '../../../model/hetzner/objects.js';
import { type Configz, isReady, type KubeNode, nameOf } from '../../../model/kube/objects.js';
import { type Reading, readingOf } from '../../../model/sizing/reading.js';
import { mapInParallel } from '../../../model/util/parallel.js';
import type { Session } from '../../engine/session.js';
import { GUESTS_AT_ONCE, readGuest, remedyBeyondSsh } from '../../fleet/guests.js';
import type { Machine } from '../../fleet/machines.js';
import { type Answer, attempt } from '../../fleet/reader.js';

export interface AskedMachine extends Machine {
  /** These two are absent if they were not asked. */
  readonly guest?: Answer<GuestFacts>;
  readonly kubelet?: Answer<Configz>;
  /** Absent if the kubelet did not say. That hides no drift, so it is no failure. */
  readonly usage?: Reading | undefined;
  /** If the guest was reached, and could not be read all the same. */
  readonly guestRemedy?: string | undefined;
}

/** Adds what each node's guest and kubelet say. One that is known to be down is not waited for. */
export function askMachines({ guests, kubernetes }: Session, machines: readonly Machine[]): Promise<AskedMachine[]> {
  return mapInParallel(machines, GUESTS_AT_ONCE, async (machine) => {
    const { name, kind, server, node } = machine;
    const addresses = server ? addressesOf(server) : node && addressesOfNode(node);
    const isOn = (server?.status ?? 'running') === 'running';
    let guestRemedy: string | undefined;
    const noteRemedy = (error: unknown): never => {
      guestRemedy = remedyBeyondSsh(error);
      throw error;
    };
    const isUp = node && isOn && isReady(node);
    const [guest, kubelet, summary] = await Promise.all([
      guests && addresses && isOn && kind === 'node'
        ? attempt(async () => (await readGuest(guests.of({ name, ...addresses })).catch(noteRemedy)).facts)
        : undefined,
      isUp ? attempt(() => kubernetes.configz(nameOf(node))) : undefined,
      isUp ? attempt(() => kubernetes.statsSummary(nameOf(node))) : undefined,
    ]);
    return { ...machine, guest, kubelet, guestRemedy, usage: summary?.value && readingOf(summary.value) };
  });
}

function addressesOfNode({ status }: KubeNode): ServerAddresses {
  const find = (wanted: string, isIpv6: boolean): string | undefined =>
    status.addresses.find(({ type, address }) => type === wanted && address.includes(':') === isIpv6)?.address;
  return { ipv4: find('ExternalIP', false), ipv6: find('ExternalIP', true), privateIp: find('InternalIP', false) };
}
