// Changes that the configuration still has pending, and that a plain Terraform apply would carry out unsafely.
import { withoutAwaitedValues } from '../../inspector/forecast.js';
import type { Plan } from '../../inspector/plan.js';
import { plannedServers } from '../../inspector/servers.js';
import type { HetznerServer } from '../../model/hetzner/objects.js';
import type { Marker } from '../../model/stored/marker.js';
import { counted, listed } from '../../model/util/text.js';

export interface Doomed {
  readonly name: string;
  readonly address: string;
  readonly action: 'delete' | 'replace';
}

export interface Unapplied {
  /** The nodes whose resize is pending. */
  readonly resizes: readonly string[];
  /** No plan was made, so `resizes` are those that a run had begun, and there may be others or none. */
  readonly isGuess?: boolean;
  readonly doomed: readonly Doomed[];
  /** The nodes whose type is in `ignore_changes`, and is not the configuration's. */
  readonly ignored?: readonly string[];
}

/** Those of these nodes that the plan deletes or replaces. */
export function doomedIn(
  plan: Plan,
  nodes: readonly { readonly name: string; readonly server: HetznerServer }[],
): Doomed[] {
  const names = new Map<number | undefined, string>(nodes.map(({ name, server }) => [server.id, name]));
  return plannedServers(withoutAwaitedValues(plan)).flatMap(({ id, address, action }) => {
    const name = names.get(id);
    return name !== undefined && (action === 'delete' || action === 'replace') ? { name, address, action } : [];
  });
}

/** A prepared node is waiting for exactly that deploy. */
export function awaitsDeploy({
  server,
  marker,
}: {
  readonly server: HetznerServer;
  readonly marker?: Marker;
}): boolean {
  return marker?.command === 'prepare' && server.status === 'off';
}

/** The lines that a command ends with. None means that a plain apply takes no node down. */
export function lastWords({ resizes, isGuess, doomed, ignored = [] }: Unapplied): string[] {
  const verb = isGuess ? 'may remain' : resizes.length === 1 ? 'remains' : 'remain';
  return [
    ignored.length > 0 &&
      `Warning: ${listed(ignored)} will not get the configuration's type while ignore_changes covers server_type.`,
    doomed.length > 0 &&
      `WARNING: a plain Terraform apply would ${describeDoom(doomed)}, with no drain. Do not run one until that is dealt with.`,
    resizes.length > 0 && `Still to resize, with "k3s-rescale apply": ${listed(resizes)}.`,
    // This fits on one terminal line, so it is also the last line on the screen.
    resizes.length > 0 &&
      `${counted(resizes.length, 'resize')} ${verb}. Do not run a plain Terraform apply or deploy: it would cut the power.`,
  ].filter((line) => typeof line === 'string');
}

/** "delete a, b and replace c". */
export function describeDoom(doomed: readonly Doomed[]): string {
  return (['delete', 'replace'] as const)
    .flatMap((action) => {
      const names = doomed.filter((node) => node.action === action).map(({ name }) => name);
      return names.length > 0 ? `${action} ${counted(names.length, 'live node')} (${listed(names, 20)})` : [];
    })
    .join(' and ');
}
