import { createHash } from 'node:crypto';
import { dropInPath, GuardedFile, readFoundation } from '../../clients/guest/kubelet-files.js';
import { type Concern, refusal, withConsent } from '../../model/concern.js';
import { Failure, UsageError } from '../../model/errors.js';
import { pendingSwitchovers } from '../../model/kube/databases.js';
import type { Configz, Pod, StatsSummary } from '../../model/kube/objects.js';
import { groupBy, listed } from '../../model/kube/view.js';
import { dropInText, parseFlag } from '../../model/kubelet/arguments.js';
import { fitConcerns, type Load, loadOf } from '../../model/kubelet/fit.js';
import { listConcerns } from '../../model/kubelet/kube-hetzner.js';
import { defaultsAreFlagsIn } from '../../model/kubelet/layers.js';
import {
  keyChanges,
  type KubeletPlan,
  type Outlook,
  outlookOf,
  type PlannedKubelet,
} from '../../model/kubelet/outlook.js';
import { mapInParallel } from '../../model/parallel.js';
import type { Guest } from '../guests.js';
import { type Selection, selectNodes, type Survey, type SurveyedNode, takeSurvey } from '../resize/survey.js';
import { askUntilAnswered, StepTimeout } from '../runner.js';
import { ask, type Session, stoppable } from '../session.js';
import { changeOf, type Intent, intentsOf, sectionOf } from './intent.js';
import { clusterConcerns } from './preflight.js';

/** One node: what it has, what it is to have, and what that takes. */
export interface Assessment {
  readonly target: SurveyedNode;
  readonly guest: Guest;
  readonly intent: Intent;
  readonly file: GuardedFile;
  readonly outlook: Outlook;
  readonly load: Load;
  readonly work: PlannedKubelet['work'];
  /** About this node, without its name. */
  readonly concerns: readonly Concern[];
}

export interface KubeletReview {
  readonly survey: Survey;
  /** Those with work to do, in order. */
  readonly jobs: readonly Assessment[];
  readonly plan: KubeletPlan;
  /** Of the settings, whichever nodes were selected. */
  readonly digest: string;
}

const AT_ONCE = 8;

/** `kubelet check`: what `kubelet apply` would do, and all that it would refuse. It changes nothing. */
export async function reviewKubelets(session: Session, selection: Selection): Promise<KubeletReview> {
  requireSsh(session);
  const survey = await takeSurvey(session);
  const intentOf = intentsOf(session, survey);
  const selected = new Set(selectNodes(survey.nodes, selection));
  const targets = inOrder(survey).filter((node) => selected.has(node) || isResumed(node));
  const pods = groupBy(survey.view.pods, (pod) => pod.spec.nodeName);
  const results = await mapInParallel(targets, AT_ONCE, (target) =>
    assess(session, survey, target, intentOf(target), pods.get(target.nodeName) ?? []),
  );
  const nodes = results.filter((result) => 'work' in result);
  const jobs = nodes.filter(({ work }) => work !== 'none');
  const concerns = [
    ...byNode(results),
    ...(await ask(session, 'preflight', () => clusterConcerns(session, survey, jobs))),
  ];
  const plan: KubeletPlan = {
    cluster: await session.kubectl.identity().then(({ context, server }) => ({ context, server })),
    through: targets.some((target) => intentOf(target).module) ? 'kube-hetzner' : 'drop-in',
    nodes: nodes.map(({ target: { name, role }, work, outlook, load }) => {
      const { capacity, allocatable } = outlook;
      return { node: name, role, work, keys: keyChanges(outlook), capacity, allocatable, load };
    }),
    concerns: withConsent(concerns, session.accepted),
  };
  const section = sectionOf(session.project.clusterFile?.config, session.settings);
  const lists = survey.plan.kubeHetznerCalls.map(({ inputs }) => [...inputs]);
  return {
    survey,
    jobs,
    plan,
    digest: createHash('sha256')
      .update(JSON.stringify(section ?? lists))
      .digest('hex'),
  };
}

export function requireSsh({ useSsh }: Session): void {
  if (!useSsh) throw new UsageError("Kubelet settings live in each node's files, so this cannot go without SSH.");
}

type Findings = Pick<Assessment, 'target' | 'concerns'>;

async function assess(
  session: Session,
  survey: Survey,
  target: SurveyedNode,
  intent: Intent,
  pods: readonly Pod[],
): Promise<Assessment | Findings> {
  const { name, node, server } = target;
  const guest = survey.guests.answered.get(name);
  if (!guest) {
    const reason = survey.guests.silent.get(name) ?? `the server is ${server.status}`;
    const remedy = 'Check the server, the ssh settings in rescale.yaml, and the firewall.';
    return { target, concerns: [refusal('ssh', `Its files cannot be read: ${reason}`, remedy)] };
  }
  const { host, setup } = guest;
  const file = new GuardedFile(host, intent.module ? setup.configFile : dropInPath(setup));
  const read = async (): Promise<[Configz, StatsSummary | undefined]> =>
    Promise.all([session.kubectl.configz(target.nodeName), readStats(session, target.nodeName)]);
  const quietly = { ...stoppable(session, name), emit: (): void => undefined };
  try {
    const [configz, stats] = await askUntilAnswered('read the kubelet', 'answer', read, quietly);
    const foundation = await readFoundation(host, setup, defaultsAreFlagsIn(node.status.nodeInfo.kubeletVersion));
    const change = changeOf(intent, target, setup, foundation);
    const outlook = outlookOf(change, node, configz);
    const load = loadOf(pods, stats);
    const work = await workFor(target, intent, file, outlook);
    const inUse = change.argsNow.map((argument) => parseFlag(argument).name);
    const concerns = [
      ...(intent.module ? listConcerns(intent.module.lists, inUse) : []),
      ...outlook.concerns,
      ...(work === 'none' ? [] : fitConcerns(outlook, load)),
      ...discardingFiles(guest, file.path),
    ];
    return { target, guest, intent, file, outlook, load, work, concerns };
  } catch (error) {
    if (!(error instanceof StepTimeout)) throw error;
    return { target, concerns: [refusal('kubelet-silent', error.message, 'See "journalctl -u k3s*" there.')] };
  }
}

async function workFor(
  target: SurveyedNode,
  { wanted, module }: Intent,
  file: GuardedFile,
  { inForce }: Outlook,
): Promise<Assessment['work']> {
  if (isResumed(target) || (await file.isGuarded())) return 'resume';
  if (!inForce || (module && module.writer.action !== 'no-op')) return 'restart';
  return module || (await file.read()) === dropInText(wanted) ? 'none' : 'record';
}

export async function readStats({ kubectl }: Session, nodeName: string): Promise<StatsSummary | undefined> {
  return kubectl.statsSummary(nodeName).catch((error: unknown) => {
    if (error instanceof Failure) return undefined;
    throw error;
  });
}

function discardingFiles({ setup }: Guest, path: string): Concern[] {
  return setup.files
    .filter((file) => file.path !== setup.configFile && (path === setup.configFile || file.path > path))
    .filter(({ options }) => 'kubelet-arg' in options)
    .map((file) =>
      refusal(
        'overridden',
        `${file.path} is read after ${path}, and its kubelet-arg discards every argument before it.`,
        'Write kubelet-arg+ there.',
      ),
    );
}

/** An unfinished turn, then workers, then control planes. A database's primary goes late, so that it moves only once. */
function inOrder({ nodes, view }: Survey): SurveyedNode[] {
  const rank = (node: SurveyedNode): number =>
    isResumed(node) ? 0 : (node.role === 'worker' ? 1 : 3) + Math.sign(pendingSwitchovers(view, node.nodeName).length);
  const ranks = new Map(nodes.map((node) => [node, rank(node)]));
  return nodes.toSorted((a, b) => (ranks.get(a) ?? 0) - (ranks.get(b) ?? 0));
}

function isResumed({ marker }: SurveyedNode): boolean {
  return marker?.command === 'kubelet apply';
}

/** What holds for several nodes is said once. */
function byNode(results: readonly Findings[]): Concern[] {
  const all = results.flatMap(({ target, concerns }) => concerns.map((concern) => ({ name: target.name, concern })));
  return [...groupBy(all, ({ concern }) => `${concern.rule} ${concern.message}`).values()].flatMap((group) => {
    const names = [...new Set(group.map(({ name }) => name))];
    const where = names.length > 1 && names.length === results.length ? `all ${names.length} nodes` : listed(names);
    return group.slice(0, 1).map(({ concern }) => ({ ...concern, message: `On ${where}: ${concern.message}` }));
  });
}
