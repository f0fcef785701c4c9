// Whether each pod's images run on the node that will take it, where that has another architecture.
import { createHash } from 'node:crypto';
import type { ImageReading } from '../../../clients/guest/port.js';
import type { ImageProbe } from '../../../clients/kubernetes/port.js';
import { evictablePods } from '../../../model/kube/eviction.js';
import { type KubeNode, nameOf, type Pod } from '../../../model/kube/objects.js';
import { type ClusterView, nodeNamed } from '../../../model/kube/view.js';
import { suitsNode } from '../../../model/scheduling/newcomer.js';
import { destinationOf, isWantedElsewhere, prospectsOf } from '../../../model/scheduling/forecast.js';
import { Failure } from '../../../model/util/errors.js';
import { counted } from '../../../model/util/text.js';
import type { Work } from '../../engine/procedure.js';
import { done, type Step, waiting } from '../../engine/runner.js';
import { hostOf } from '../../fleet/guests.js';

const ARCHITECTURE = 'kubernetes.io/arch';
const PULL_FAILED = /^(ErrImagePull|ImagePullBackOff|InvalidImageName|ErrImageNeverPull)$/;

export class WrongImages extends Failure {}

interface Trial {
  readonly pod: Pod;
  readonly image: string;
  readonly node: KubeNode;
}

/** `successor` is the name of the Node that has joined for this one. Any pod that may run there is tried there. */
export function imagesRun(work: Work, successor: () => string | undefined): Step {
  const { session, node } = work;
  const readings = new Map<string, ImageReading>();
  const keyOf = (trial: Trial): string => `${nameOf(trial.node)} ${trial.image}`;
  return {
    name: 'images',
    limit: 'drain',
    when: () => new Set(node.fleet.view.nodes.map(architectureOf)).size > 1 && node.server.status === 'running',
    async check() {
      const trials = trialsIn(work, await session.kubernetes.view(), successor());
      for (const trial of trials) {
        const reading = readings.get(keyOf(trial)) ?? (await read(work, trial));
        if (!reading) return waiting(`${nameOf(trial.node)} is pulling ${trial.image}`);
        readings.set(keyOf(trial), reading);
      }
      const problems = trials.flatMap((trial) => {
        const { architecture, problem } = readings.get(keyOf(trial)) ?? {};
        const wanted = architectureOf(trial.node);
        if (architecture === wanted) return [];
        const why =
          problem === undefined ? `is built for ${String(architecture)} only` : `cannot be pulled (${problem})`;
        return `  ${trial.image} of ${nameOf(trial.pod)} ${why}, and ${nameOf(trial.node)} is ${String(wanted)}`;
      });
      if (problems.length === 0) return done(`${counted(readings.size, 'image')} checked on the other architecture`);
      const remedy = `Use images that are built for both, or give those pods a nodeSelector for ${ARCHITECTURE}.`;
      throw new WrongImages(
        [`Not all pods of ${node.name} can run where they would go:`, ...new Set(problems), remedy].join('\n'),
      );
    },
  };
}

function architectureOf(node: KubeNode | undefined): string | undefined {
  return node?.metadata.labels[ARCHITECTURE];
}

function trialsIn({ session, node }: Work, view: ClusterView, successor: string | undefined): Trial[] {
  const pods = evictablePods(view, node.nodeName, session.settings.drain).filter(isWantedElsewhere);
  const prospects = prospectsOf(view, node.nodeName, pods);
  const heir = nodeNamed(view, successor ?? '');
  const own = architectureOf(nodeNamed(view, node.nodeName));
  // Images cannot be checked on a node that SSH does not reach, such as an autoscaler's. The wait for the moved pods
  // covers those.
  const reached = session.guests ? node.fleet.nodes.map(({ nodeName }) => nodeName) : [];
  return pods.flatMap((pod) => {
    const likeliest = nodeNamed(view, reached.find((name) => name === destinationOf(prospects.get(pod))) ?? '');
    const taker = [heir && suitsNode(view, pod, heir) ? heir : undefined, likeliest].find(
      (each) => each && architectureOf(each) !== own,
    );
    const images = [...pod.spec.initContainers, ...pod.spec.containers].flatMap(({ image }) => image ?? []);
    return taker ? images.map((image) => ({ pod, image, node: taker })) : [];
  });
}

/** Undefined while a probe is still pulling. */
async function read({ session, node: leaving }: Work, { pod, image, node }: Trial): Promise<ImageReading | undefined> {
  const { kubernetes, settings } = session;
  const taker = leaving.fleet.nodes.find(({ nodeName }) => nodeName === nameOf(node));
  const host = taker && hostOf(session, taker.server);
  if (!host) return { problem: `${nameOf(node)} is not reached over SSH, so that is not known` };
  const setup = leaving.fleet.guests.answered.get(taker.name)?.setup ?? (await host.readSetup());
  const reading = await host.readImage(setup, image, settings.timeouts.drain);
  const pullSecrets = pod.spec.imagePullSecrets?.flatMap(({ name }) => name ?? []) ?? [];
  if (pullSecrets.length === 0) return reading;

  // crictl knows no pull secrets, so the kubelet has to fetch the image.
  const name = `k3s-rescale-probe-${createHash('sha256')
    .update(`${nameOf(node)} ${image}`)
    .digest('hex')
    .slice(0, 10)}`;
  const probe: ImageProbe = { namespace: pod.metadata.namespace, name, node, image, pullSecrets };
  const seen = (await kubernetes.podsOn(nameOf(node))).find(({ metadata }) => metadata.name === name);
  const { reason, message } = seen?.status.containerStatuses[0]?.state.waiting ?? {};
  const hasFailed = PULL_FAILED.test(reason ?? '');
  if (reading.problem !== undefined && !hasFailed)
    return seen ? undefined : kubernetes.createProbe(probe).then(() => undefined);
  if (seen) await kubernetes.deleteProbe(probe);
  return reading.problem === undefined ? reading : { problem: message ?? reason ?? reading.problem };
}
