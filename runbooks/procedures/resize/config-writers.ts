// From 3.0 on, what kube-hetzner reserves on a control plane follows its memory. So a resize leaves that node's config
// writer pending, and targeting a writer pulls in every server that has yet to change: it can only run at the end.
import { configWriters } from '../../../inspector/kube-hetzner.js';
import type { Concern } from '../../../model/consent/concern.js';
import { etcdConcerns } from '../../../model/kube/etcd.js';
import { controlPlaneReserve } from '../../../model/kubelet/kube-hetzner.js';
import { argumentsIn } from '../../../model/kubelet/layers.js';
import { listed } from '../../../model/util/text.js';
import type { Job } from '../../engine/procedure.js';
import type { Session } from '../../engine/session.js';
import type { ManagedNode, PlannedFleet } from '../../fleet/fleet.js';

interface FollowingWriters {
  /** The control planes whose config writer runs at the end of this run. */
  readonly due: readonly { readonly name: string; readonly writer: string }[];
  readonly concerns: readonly Concern[];
}

/** It reads the nodes' own files, so a rerun finds what a killed run left. */
export function followingWriters(session: Session, fleet: PlannedFleet, jobs: readonly Job[]): FollowingWriters {
  // The edit that will make a control plane's writer pending may be this run's own.
  const edited = new Set(jobs.filter(({ goal }) => goal?.needsEdit).map(({ target }) => target.address));
  const pending = configWriters(fleet.plan).filter(
    ({ action, file, role, serverAddress }) =>
      file === 'config.yaml' && (action !== 'no-op' || (role === 'control-plane' && edited.has(serverAddress))),
  );
  const typeAtEnd = (node: ManagedNode): string =>
    jobs.findLast(({ target }) => target.name === node.name)?.goal?.to ?? node.server.server_type.name;
  const due = fleet.nodes.flatMap((node) => {
    const writer = pending.find(({ serverAddress }) => serverAddress === node.address);
    const follows = writer?.role === 'control-plane' && hasOldReserve(fleet, node, typeAtEnd(node));
    return follows ? { name: node.name, writer: writer.address } : [];
  });
  const names = due.map(({ name }) => name);
  if (names.length === 0) return { due: [], concerns: [] };

  const fact = `kube-hetzner rewrites the k3s configuration of ${listed(names)} to suit the new memory`;
  const left = (reason: string, remedy: string): FollowingWriters => {
    const message = `${fact}. That stays pending, because ${reason}; a plain Terraform apply would do it with no health check.`;
    return { due: [], concerns: [{ rule: 'writer-pending', severity: 'warning', message, remedy }] };
  };
  if (fleet.nodes.some((node) => typeAtEnd(node) !== node.configured && !edited.has(node.address))) {
    return left('another resize is pending', 'The "k3s-rescale apply" that does the last resize also rewrites it.');
  }
  if (!session.guests || session.settings.kubelet) {
    const remedy = 'Apply each control_plane_config with -target, one at a time, and check the node in between.';
    return left(session.guests ? 'rescale.yaml has kubelet settings of its own' : 'SSH is not used', remedy);
  }
  // A resize never makes a worker's config writer pending.
  if (pending.some(({ role }) => role === 'worker')) {
    return left('it would also apply another pending edit', 'Run "k3s-rescale kubelet apply" afterwards.');
  }
  const message = `${fact}. This run ends with that: a cordon and a restart of k3s, one node at a time.`;
  const downtime = fleet.nodes
    .filter(({ name }) => names.includes(name))
    .flatMap(({ nodeName }) => etcdConcerns(fleet.view, nodeName).filter(({ risk }) => risk === 'api-downtime'));
  return { due, concerns: [{ rule: 'writer-follows', severity: 'note', message }, ...downtime] };
}

/** Whether the node was resized by us, or is about to be, and still reserves what suited the type before. */
function hasOldReserve({ types, guests }: PlannedFleet, node: ManagedNode, typeAtEnd: string): boolean {
  const { name, server, marker, lastResize } = node;
  const live = server.server_type.name;
  const before = typeAtEnd === live ? (marker?.before.type ?? lastResize?.from) : live;
  const [from, to] = [before, typeAtEnd].map((type) =>
    [server.server_type, ...types].find((each) => each.name === type),
  );
  if (!from || !to || controlPlaneReserve(from.memory) === controlPlaneReserve(to.memory)) return false;
  const setup = guests.answered.get(name)?.setup;
  // A killed run may have left it off.
  if (!setup) return true;
  const old = `kube-reserved=${controlPlaneReserve(from.memory)}`;
  return argumentsIn(setup.files, setup.flags).some(({ text }) => text.startsWith(old));
}
