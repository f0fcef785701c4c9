import { configWriters, pendingChanges } from '../../../inspector/index.js';
import { type Concern, refusal } from '../../../model/consent/concern.js';
import { pendingSwitchovers } from '../../../model/rules/switchovers.js';
import { etcdConcerns } from '../../../model/kube/etcd.js';
import { initialHealthConcerns } from '../../../model/rules/initial-health.js';
import { listed } from '../../../model/util/text.js';
import { controlConcerns } from '../../operator/steps.js';
import { markerConcerns, memberConcerns } from '../resize/preflight/cluster.js';
import type { Survey, SurveyedNode } from '../resize/survey.js';
import type { Session } from '../../engine/session.js';
import type { Assessment } from './assess.js';

/** What speaks against restarting these nodes' k3s, whatever their settings. */
export async function clusterConcerns(
  session: Session,
  survey: Survey,
  jobs: readonly Assessment[],
): Promise<Concern[]> {
  const { view, nodes } = survey;
  const restarted = jobs.filter(({ work }) => work !== 'record').map(({ target }) => target);
  const resumed = restarted.filter(({ marker }) => marker?.command === 'kubelet apply').map(({ nodeName }) => nodeName);
  const names = nodes.map(({ nodeName }) => nodeName);
  const concerns = [...markerConcerns(view, resumed), ...pendingResizes(survey, jobs), ...otherChanges(survey, jobs)];
  if (restarted.length === 0) return concerns;
  const reached = nodes.filter(({ name }) => survey.guests.answered.has(name));
  return [
    ...concerns,
    ...initialHealthConcerns(view, names, resumed[0]).filter(({ rule }) => rule !== 'orphaned-attachments'),
    ...(await memberConcerns(session, reached, '')),
    ...(resumed.length > 0 ? [] : await controlConcerns(session, restarted)),
    // A restart risks no data: the way back is the old file, not a snapshot.
    ...restarted
      .flatMap(({ nodeName }) => etcdConcerns(view, nodeName))
      .filter(({ rule }) => rule !== 'etcd-no-redundancy'),
    ...restarted.flatMap(({ name, nodeName }) =>
      pendingSwitchovers(view, nodeName).map((fact): Concern => ({
        rule: 'database-switchover',
        severity: 'note',
        message: `The cordon on ${name} causes a switchover, which drops connections once: ${fact}.`,
      })),
    ),
  ];
}

function pendingResizes({ nodes }: Survey, jobs: readonly Assessment[]): Concern[] {
  const pending = nodes
    .filter(awaitsResize)
    .map(({ name, configured, server }) => `${name} (${server.server_type.name} to ${configured})`);
  if (pending.length === 0 || jobs.length === 0) return [];
  const fact = `A resize is still pending: ${listed(pending)}.`;
  const remedy = 'Run "k3s-rescale apply" first.';
  return jobs.some(({ intent }) => intent.module)
    ? [refusal('resize-pending', `${fact} Targeting one config writer would carry it out too, with no drain.`, remedy)]
    : [refusal('resize-pending', `${fact} Reservations come after the resize.`, remedy, 'tight-memory')];
}

function otherChanges({ plan, nodes }: Survey, jobs: readonly Assessment[]): Concern[] {
  const resizes = nodes.filter(awaitsResize).map(({ address }) => address);
  const ours = new Set([...jobs.map(({ intent }) => intent.module?.writer.address), ...resizes]);
  const others = pendingChanges(plan).filter(({ address }) => !ours.has(address));
  if (others.length === 0) return [];
  const writers = new Set(configWriters(plan).map(({ address }) => address));
  const changes = listed(others.map(({ action, address }) => `${action} ${address}`));
  const remedy = others.some(({ address }) => writers.has(address))
    ? 'A bare apply would run all those config writers, and restart their nodes at once.'
    : undefined;
  return [{ rule: 'other-changes', severity: 'warning', message: `Also pending, and left alone: ${changes}.`, remedy }];
}

function awaitsResize({ configured, server }: SurveyedNode): boolean {
  return configured !== server.server_type.name;
}
