import { type Concern, refusal, type Risk } from '../../model/consent/concern.js';
import { type HetznerType, type Stock, stockOf } from '../../model/hetzner/objects.js';
import { isDownsize, possibleTypes, typeChangeObstacles } from '../../model/hetzner/server-types.js';
import { asServerType, wayBackFrom } from '../../model/hetzner/type-choices.js';
import { didYouMean } from '../../model/util/suggest.js';
import type { ManagedNode, TypeGoal } from '../fleet/fleet.js';
import { wasLastSeenAs } from '../fleet/mismatches.js';
import { type Check, resized } from './check.js';

export const serverTypes: Check = {
  at: ['plan', 'turn'],
  run: ({ fleet, outage }) => resized(outage).flatMap(({ target, goal }) => typeConcerns(target, goal.to, fleet.types)),
};

export const undoneResizes: Check = {
  at: ['plan'],
  run: ({ session, outage }) =>
    resized(outage).flatMap(({ target, goal }) => undoConcerns(target, goal, session.accepted)),
};

/** Checks the new type against Hetzner's current list. Hetzner itself would reject it only after the server is off. */
export function typeConcerns({ name, server }: ManagedNode, to: string, types: readonly HetznerType[]): Concern[] {
  const current = server.server_type;
  const location = server.location.name;
  const shape = { architecture: current.architecture, diskGb: server.primary_disk_size };
  const inStock = types.filter((type) => type.name !== current.name && stockOf(type, location) === 'available');
  const choices = possibleTypes(shape, inStock.map(asServerType)).map((type) => type.name);
  const instead =
    choices.length > 0
      ? `Available in ${location}: ${choices.join(', ')}.`
      : `No other type that fits is available in ${location} now.`;

  const wanted = types.find((type) => type.name === to);
  if (!wanted) return [unknownType(to, types, instead)];
  const concerns = typeChangeObstacles(shape, asServerType(wanted)).map((obstacle): Concern => ({
    ...obstacle,
    message: `${name}: ${obstacle.message}`,
    remedy: `${instead} Or put a new server in its place: "k3s-rescale replace ${name} --to ${to} --accept delete-server".`,
  }));
  const stock = stockOf(wanted, location);
  if (stock !== 'available') {
    const message = describeShortage(to, location, stock);
    const remedy = `${instead} "k3s-rescale apply --wait-for-stock 12h" waits for it. Hetzner's flag is only an indicator, so "k3s-rescale apply --accept out-of-stock" tries anyway, at the risk of a node going down for nothing.`;
    concerns.push(
      stock === 'sold-out'
        ? refusal('out-of-stock', message, remedy, 'out-of-stock')
        : refusal('out-of-stock', message, instead),
    );
  }
  if (wanted.storage_type !== current.storage_type) {
    const message = `${name} has ${current.storage_type} storage and ${to} has ${wanted.storage_type}; Hetzner cannot change that.`;
    concerns.push(refusal('storage-type', message, instead));
  }
  if (isDownsize(asServerType(current), asServerType(wanted))) {
    const message = `${name} would go from ${current.cores} cores and ${current.memory} GB to ${wanted.cores} and ${wanted.memory} GB.`;
    concerns.push({ rule: 'downsize', severity: 'refusal', message, risk: 'downsize' });
  }
  if (wayBackFrom(server, wanted, types) === 'no') {
    const message = `Hetzner no longer sells ${current.name} in ${location}, so there is no way back to it.`;
    concerns.push({ rule: 'no-way-back', severity: 'warning', message });
  }
  return concerns;
}

export function unknownType(name: string, types: readonly HetznerType[], remedy: string): Concern {
  const known = types.map((type) => type.name);
  return refusal('unknown-type', `Hetzner has no server type "${name}".${didYouMean(name, known)}`, remedy);
}

export function describeShortage(type: string, location: string, stock: Exclude<Stock, 'available'>): string {
  const why = { 'sold-out': 'sold out', retired: 'no longer sold', 'not-offered': 'not offered' }[stock];
  return `${type} is not available in ${location}: it is ${why}.`;
}

/** An outdated configuration must not be mistaken for a request to undo a resize. */
export function undoConcerns(target: ManagedNode, { to, needsEdit }: TypeGoal, accepted: readonly Risk[]): Concern[] {
  const { name, server, lastResize, declared, marker } = target;
  if (needsEdit) return [];
  const live = server.server_type.name;
  const adopt = declared
    ? `Run "k3s-rescale status --adopt" to keep ${live}.`
    : `To keep ${live}, make the edit that "k3s-rescale status" prints.`;
  if (lastResize?.from === to && lastResize.to === live) {
    // Consent to a smaller node is already consent to going back.
    if (accepted.includes('downsize')) return [];
    const message = `${name} was resized from ${to} to ${live} at ${lastResize.at}, and this configuration would undo that.`;
    return [refusal('undoes-resize', message, `If this checkout is stale, update it. ${adopt}`, 'undo-resize')];
  }
  if (marker || !wasLastSeenAs(target, to)) return [];
  const message = `${name} was resized from ${to} to ${live} outside Terraform, and the configuration would undo that.`;
  return [refusal('undoes-resize', message, adopt, 'undo-resize')];
}
