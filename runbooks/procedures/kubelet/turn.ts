import type { Comparison } from '../../../model/kubelet/comparison.js';
import { jobAsItIs } from '../resize/jobs.js';
import { type Run, Turn } from '../resize/turn.js';
import type { Assessment } from './assess.js';
import { K3sWatch } from './watch-k3s.js';

/** A node's turn in which its type stays as it is, and its kubelet's settings change. */
export class KubeletTurn extends Turn {
  readonly k3s: K3sWatch;
  /** The k3s process that ran before this turn changed anything. */
  oldInvocation?: string;
  /** For kube-hetzner: its config writer has run in this turn. */
  writerRan = false;
  comparison?: Comparison;

  constructor(
    run: Run,
    readonly assessment: Assessment,
  ) {
    super(run, jobAsItIs(run.survey, assessment.target));
    const { host, setup } = assessment.guest;
    this.k3s = new K3sWatch(host, setup.role, run.session.settings.timeouts.staysUp);
  }
}
