import type { Concern } from '../../../model/consent/concern.js';
import { costChange, totalCost } from '../../../model/hetzner/cost.js';
import { diskAfter, type HetznerType, isAddressOf } from '../../../model/hetzner/objects.js';
import { type PriceChange, priceChange } from '../../../model/hetzner/prices.js';
import { stopsApi } from '../../../model/kube/etcd.js';
import type { PlannedNode, RunPlan, Shape } from '../../engine/events.js';
import type { Session } from '../../engine/session.js';
import { diskSetting } from '../../fleet/disk-setting.js';
import type { Fleet } from '../../fleet/fleet.js';
import type { Costs } from './costs.js';
import { withEdits } from './edit.js';
import type { ResizeJob } from './jobs.js';

/** The work list as the operator sees it before agreeing. */
export async function describeRun(
  { kubernetes, project: { clusterFile } }: Session,
  fleet: Fleet,
  jobs: readonly ResizeJob[],
  concerns: readonly Concern[],
  { prices, pools }: Costs,
): Promise<RunPlan> {
  const { context, server } = await kubernetes.identity();
  const nodes = jobs.map((job) => describeJob(fleet, job, prices.get(job.target.server.id), server));
  const possible = jobs.filter(({ goal }) => goal.toType !== undefined);
  const after = clusterFile && withEdits(clusterFile, possible);
  return {
    cluster: { context, server },
    nodes,
    currency: fleet.pricing.currency,
    monthlyChange: totalCost(nodes.map(({ monthlyChange }) => monthlyChange)),
    likelyChange: totalCost(nodes.map(({ price }) => price?.likelyChange)),
    pools,
    edit:
      clusterFile && after && after !== clusterFile.text
        ? { file: clusterFile.path, before: clusterFile.text, after }
        : undefined,
    concerns,
  };
}

function describeJob(fleet: Fleet, job: ResizeJob, price: PriceChange | undefined, apiUrl: string): PlannedNode {
  const { target, work, reasons, outage, goal } = job;
  const { to, toType, keepDisk } = goal;
  const { server } = target;
  const goesDown = outage === 'power-cycle' || (work === 'mend' && outage !== 'none');
  const shape = (name: string, type: HetznerType | undefined, diskGb: number): Shape => ({
    type: name,
    cores: type?.cores ?? 0,
    memoryGb: type?.memory ?? 0,
    diskGb,
  });
  return {
    node: target.name,
    serverId: server.id,
    role: target.role,
    work,
    reasons,
    before: shape(server.server_type.name, server.server_type, server.primary_disk_size),
    after: shape(to, toType, diskAfter(server, goal)),
    keepDisk,
    keepDiskSetting: diskSetting(fleet, target),
    monthlyChange:
      outage === 'power-cycle'
        ? toType && costChange(server.server_type, toType, server.location.name)
        : { net: 0, gross: 0 },
    // A server that is off has a job that starts it, and then one that resizes it.
    price:
      price && outage !== 'power-cycle' ? priceChange(server, price.before, server.server_type, fleet.pricing) : price,
    stopsApi: goesDown && stopsApi(fleet.view, target.nodeName),
    ...(goesDown && target.role === 'control-plane' && isAddressOf(server, apiUrl) && { isInKubeconfig: true }),
  };
}
