import { withoutInstanceKeys } from '../../../inspector/plan.js';
import { poolKeyAt } from '../../../inspector/servers.js';
import { isReady, type KubeNode } from '../../../model/kube/objects.js';
import { newcomerLike } from '../../../model/scheduling/newcomer.js';
import type { Job } from '../../engine/procedure.js';
import type { Fleet, ManagedNode } from '../../fleet/fleet.js';
import { poolIn } from '../../fleet/select.js';
import { type Move, type Seat, seatOf } from './moves.js';

/** The jobs of these moves, each with the Nodes that will have joined by its turn. */
export function foreseeJobs(fleet: Fleet, moves: readonly Move[]): Job[] {
  const jobs: Job[] = [];
  let arriving: KubeNode[] = [];
  for (const move of moves) {
    const seat = seatOf(move);
    const isRebuilt = jobs.some(({ target }) => target.address === seat?.address);
    if (seat) arriving.push(...newcomerAt(fleet, seat, isRebuilt));
    if (move.kind === 'add' || !move.target) continue;
    const { target, successor: heir } = move;
    const successor =
      heir?.type === undefined ? undefined : { address: heir.address, type: heir.type, isSpare: heir.isSpare };
    const begun = target.marker?.removal;
    const resumes = begun !== undefined && begun.successor?.address === successor?.address;
    jobs.push({ target, outage: 'power-cycle', resumes, removal: { arriving, stranded: [], successor } });
    arriving = [];
  }
  return jobs;
}

/** A node of the same pool or, failing that, of the same resource block. */
export function siblingOf({ nodes }: Fleet, address: string): ManagedNode | undefined {
  const poolAt = (at: string): string | undefined => poolIn(poolKeyAt(at));
  const block = withoutInstanceKeys(address);
  const inBlock = nodes.filter((node) => withoutInstanceKeys(node.address) === block);
  const pool = poolAt(address);
  const isOfPool = (node: ManagedNode): boolean => pool !== undefined && poolAt(node.address) === pool;
  return (block === address ? nodes : inBlock).find(isOfPool) ?? inBlock[0];
}

/** The Node that is expected to join at this seat, or none if it has joined already. */
function newcomerAt(fleet: Fleet, { address, label, type, like, role }: Seat, isRebuilt: boolean): KubeNode[] {
  const seated = fleet.nodes.find((node) => node.address === address)?.node;
  if (seated && isReady(seated) && !seated.spec.unschedulable && !isRebuilt) return [];
  const model =
    fleet.nodes.find((node) => node.node && node.address === (like ?? address)) ??
    siblingOf(fleet, address) ??
    fleet.nodes.find((node) => node.role === role);
  if (!model?.node) return [];
  const from = model.server.server_type;
  return [
    newcomerLike(
      fleet.view,
      model.node,
      `the new ${label}`,
      from,
      fleet.types.find(({ name }) => name === type) ?? from,
    ),
  ];
}
