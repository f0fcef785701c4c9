// `kubelet check`, `kubelet apply` and `kubelet verify`.
import type { KubeletPlan } from '../../model/kubelet/outlook.js';
import { SECOND } from '../../model/util/duration.js';
import { counted } from '../../model/util/text.js';
import type { Selection } from '../fleet/select.js';
import { kubeletApply, type KubeletResult, kubeletResults } from '../procedures/kubelet/apply.js';
import { requireSsh, reviewKubelets } from '../procedures/kubelet/review.js';
import { type Verification, verifyKubelets } from '../procedures/kubelet/verify.js';
import { perform } from '../procedures/perform.js';
import { type Consent, milliseconds, type NodeSelection, type RiskOptions, SELECTION } from './options.js';
import { withRemarks } from './performed.js';
import { scriptQuery, scriptRun } from './script.js';

export interface KubeletOptions extends RiskOptions, NodeSelection {}

export interface VerifyOptions extends KubeletOptions {
  /** How long to keep checking, in milliseconds. Default: it checks once. */
  readonly watchMs?: number;
  /** The pause between two checks, in milliseconds. Default: 30 seconds. */
  readonly intervalMs?: number;
}

/** What the kubelet settings would change on each node, and all that `applyKubelet` would refuse. It changes nothing. */
export function planKubelet(options: KubeletOptions = {}): Promise<KubeletPlan> {
  return scriptQuery({ name: 'planKubelet', takes: SELECTION }, options, async (session) => {
    return (await reviewKubelets(session, selectionOf(options))).plan;
  });
}

/** Rolls the settings out one node at a time, and rolls a node back if k3s does not stay up. */
export function applyKubelet(options: KubeletOptions & Consent): Promise<KubeletResult[]> {
  const summary = ({ length }: KubeletResult[]): string =>
    length > 0
      ? `Done: the settings are verified on ${counted(length, 'node')}.`
      : 'The settings are in force already.';
  return scriptRun(
    { name: 'applyKubelet', command: 'kubelet apply', takes: SELECTION, summary },
    options,
    async (session) => {
      requireSsh(session);
      const { finished } = await withRemarks(session, perform(session, kubeletApply, selectionOf(options)));
      return kubeletResults(finished);
    },
  );
}

/** Checks that the settings are in force and that nothing has got worse since. Look at `passed`. */
export function verifyKubelet(options: VerifyOptions = {}): Promise<Verification> {
  const takes = { ...SELECTION, watchMs: milliseconds.optional(), intervalMs: milliseconds.positive().optional() };
  return scriptQuery({ name: 'verifyKubelet', takes }, options, (session) => {
    const { watchMs: lengthMs = 0, intervalMs = 30 * SECOND } = options;
    return verifyKubelets(session, selectionOf(options), { lengthMs, intervalMs });
  });
}

function selectionOf({ nodes = [], role }: NodeSelection): Selection {
  return { names: nodes, role };
}
