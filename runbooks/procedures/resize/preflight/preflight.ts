import { backendOf } from '../../../../clients/terraform/working-directory.js';
import { clusterNodes } from '../../../../model/cluster/nodes.js';
import { type Concern, isRefusal, refusal, withConsent } from '../../../../model/consent/concern.js';
import { initialHealthConcerns } from '../../../../model/rules/initial-health.js';
import { controlConcerns } from '../../../operator/steps.js';
import type { Session } from '../../../engine/session.js';
import { snapshotConcerns, snapshotSources } from '../../../snapshot.js';
import { followingWriters } from '../config-writers.js';
import { beginsOutage, type Job, type Request } from '../jobs.js';
import type { Survey } from '../survey.js';
import { absenceConcerns, diskRoomConcerns, markerConcerns, memberConcerns, powerConcerns } from './cluster.js';
import { configurationConcerns, leftAlone } from './configuration.js';
import { strandings } from './stranding.js';
import { typeConcerns, undoConcerns } from './types.js';

/** All that can be known before the first cordon, at once. It changes nothing. */
export async function preflight(
  session: Session,
  survey: Survey,
  jobs: readonly Job[],
  request: Request,
): Promise<Concern[]> {
  const resizes = jobs.filter(({ changesType }) => changesType);
  const inHand = nodeInHand(jobs);
  const backend = backendOf((await session.project.terraform()).options.directory);
  const asked = await Promise.all([
    configurationConcerns(session, survey, jobs, request),
    accessConcerns(session, survey, jobs),
    inHand
      ? []
      : controlConcerns(
          session,
          jobs.filter(beginsOutage).map(({ target }) => target),
        ),
    resizes[0] ? beforeAnyShutdown(session, survey, resizes[0], inHand) : [],
    ...resizes.map((job) => strandings(survey, job, backend)),
  ]);
  const perNode = jobs.flatMap((job) => {
    const concerns = absenceConcerns(session, survey.view, job);
    // While a node is still out, the others look worse than they will at their turn, when they are checked again.
    return inHand && job !== inHand ? concerns.filter((concern) => !isRefusal(concern) || concern.risk) : concerns;
  });
  return withConsent(
    [
      ...markerConcerns(
        survey.view,
        jobs.map(({ target }) => target.nodeName),
      ),
      ...resizes.flatMap((job) => [...undoConcerns(job, session.accepted), ...typeConcerns(job, survey.types)]),
      ...asked.flat(),
      ...clusterConcerns(session, survey, jobs),
      ...perNode,
      ...followingWriters(session, survey, jobs).concerns,
      ...leftAlone(session, survey, jobs),
    ],
    session.accepted,
  );
}

/** The first job, if its node is out already. */
function nodeInHand([first]: readonly Job[]): Job | undefined {
  return first && (first.target.marker || first.target.server.status === 'off') ? first : undefined;
}

function clusterConcerns({ project }: Session, survey: Survey, jobs: readonly Job[]): Concern[] {
  // Starting a server, or finishing with one, takes no second node down.
  const takesNodeOut = (job: Job): boolean =>
    job.changesType || (job.work === 'mend' && job.disrupts && job.target.server.status === 'running');
  if (!jobs.some(takesNodeOut)) return [];
  const inHand = nodeInHand(jobs)?.target;
  const declared = new Set(project.clusterFile ? clusterNodes(project.clusterFile.config).map(({ name }) => name) : []);
  const neverJoined = survey.otherServers.map(({ name }) => name).filter((name) => declared.has(name));
  const names = [...survey.nodes.map(({ nodeName }) => nodeName), ...neverJoined];
  const others = survey.nodes.filter((node) => node !== inHand).map(({ server }) => server);
  return [...initialHealthConcerns(survey.view, names, inHand?.nodeName), ...powerConcerns(others)];
}

async function accessConcerns({ hetzner, ssh }: Session, survey: Survey, jobs: readonly Job[]): Promise<Concern[]> {
  const resizing = jobs.some(({ changesType }) => changesType);
  const concerns = [...survey.guests.silent]
    .filter(([name]) => name !== nodeInHand(jobs)?.target.name)
    .map(([name, reason]): Concern => ({
      ...refusal(
        'ssh',
        `${name} could not be checked over SSH: ${reason}`,
        'Check the ssh settings in rescale.yaml, and the firewall.',
      ),
      severity: resizing ? 'refusal' : 'warning',
    }));
  if (!ssh && jobs.length > 0) {
    const message =
      "Without SSH the guest's cores, memory, block device, partition and filesystem are not verified, only Hetzner's figures and the Node's capacity.";
    concerns.push({ rule: 'no-ssh', severity: 'warning', message });
    for (const { target } of jobs.filter((job) => job.changesType && job.target.role === 'control-plane')) {
      const cause = `${target.name} is a control plane, and without SSH neither etcd nor a snapshot can be checked.`;
      concerns.push(refusal('no-ssh', cause, 'Leave it out with --role worker, or give up --no-ssh.'));
    }
  }
  if (resizing && (await hetzner.tokenIsReadOnly())) {
    const message = 'HCLOUD_TOKEN is read-only: it can plan, but not shut a server down or resize it.';
    concerns.push(refusal('read-only-token', message, 'Use a token with Read & Write permission.'));
  }
  return concerns;
}

async function beforeAnyShutdown(
  session: Session,
  survey: Survey,
  first: Job,
  inHand: Job | undefined,
): Promise<Concern[]> {
  const reached = survey.nodes.filter(({ name }) => survey.guests.answered.has(name));
  const sources = snapshotSources(survey.guests);
  const sourceIsOnItsWay = sources.length === 0 && inHand?.target.role === 'control-plane';
  const concerns = await Promise.all([
    memberConcerns(session, reached, inHand?.target.name ?? ''),
    diskRoomConcerns(session, survey.view, first.target.nodeName),
    ...(sourceIsOnItsWay ? [] : (sources.length > 0 ? sources : [undefined]).map(snapshotConcerns)),
  ]);
  return concerns.flat();
}
