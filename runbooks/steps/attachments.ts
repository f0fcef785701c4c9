import { allAddressesOf, type HetznerServer } from '../../model/hetzner/objects.js';
import { Failure } from '../../model/util/errors.js';
import type { NodeHandle } from '../engine/node.js';
import type { Work } from '../engine/procedure.js';
import { done, type Step } from '../engine/runner.js';

/** Its addresses, and the volumes that Terraform manages. A CSI volume may come and go with its pod. */
export function attachedTo({ server, fleet }: NodeHandle): string[] {
  const managed = fleet.plan?.changes
    .filter(({ type }) => type === 'hcloud_volume' || type === 'hcloud_volume_attachment')
    .map(({ before }) => Number(before.id));
  return everythingOn({ ...server, volumes: server.volumes.filter((id) => managed?.includes(id)) });
}

/** Hetzner does not promise that they survive a change of type, and a `nofail` mount would hide the loss. */
export function stillAttached({ node }: Work): Step {
  return {
    name: 'addresses and volumes',
    limit: 'answer',
    when: () => node.marker?.attached !== undefined,
    check() {
      const { marker, server, name } = node;
      const lost = marker?.attached?.filter((each) => !everythingOn(server).includes(each)) ?? [];
      if (lost.length === 0) return done();
      throw new Failure(`${name} no longer has ${lost.join(', ')}. If that is expected: k3s-rescale abort ${name}`);
    },
  };
}

function everythingOn(server: HetznerServer): string[] {
  return [...allAddressesOf(server).map((ip) => `address ${ip}`), ...server.volumes.map((id) => `volume ${id}`)];
}
