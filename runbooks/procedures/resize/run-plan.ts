import type { Concern } from '../../../model/consent/concern.js';
import { costChange, totalCost } from '../../../model/hetzner/cost.js';
import type { HetznerType } from '../../../model/hetzner/objects.js';
import { stopsApi } from '../../../model/kube/etcd.js';
import type { PlannedNode, RunPlan, Shape } from '../../engine/events.js';
import type { Session } from '../../engine/session.js';
import { diskAfter, type Job, withEdit } from './jobs.js';
import type { Survey } from './survey.js';

/** The work list as the operator sees it before agreeing. */
export async function describeRun(
  { kubectl, project: { clusterFile } }: Session,
  survey: Survey,
  jobs: readonly Job[],
  concerns: readonly Concern[],
): Promise<RunPlan> {
  const { context, server } = await kubectl.identity();
  const nodes = jobs.map((job) => describeJob(survey, job));
  const possible = jobs.filter(({ toType }) => toType !== undefined);
  const after = clusterFile && possible.reduce(withEdit, clusterFile.text);
  return {
    cluster: { context, server },
    nodes,
    currency: survey.currency,
    monthlyChange: totalCost(nodes.map(({ monthlyChange }) => monthlyChange)),
    edit:
      clusterFile && after && after !== clusterFile.text
        ? { file: clusterFile.path, before: clusterFile.text, after }
        : undefined,
    concerns,
  };
}

function describeJob(survey: Survey, job: Job): PlannedNode {
  const { target, work, reasons, toType, keepDisk } = job;
  const { server } = target;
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
    after: shape(job.to, toType, diskAfter(job)),
    keepDisk,
    monthlyChange: job.changesType
      ? toType && costChange(server.server_type, toType, server.location.name)
      : { net: 0, gross: 0 },
    stopsApi: (job.changesType || (work === 'mend' && job.disrupts)) && stopsApi(survey.view, target.nodeName),
  };
}
