/** What a run can do to a workload, worst first. */
export const EFFECTS = ['down', 'killed', 'awaited', 'interrupted', 'degraded', 'unaffected'] as const;
export type Effect = (typeof EFFECTS)[number];

/** What other workloads depend on this one for. */
export type WorkloadRole = 'dns' | 'ingress' | 'webhook' | 'load-balancer';

/** What the turn of one node does to one workload. */
export interface Blow {
  readonly effect: Effect;
  readonly fewestReady: number;
  /** Continues the line that starts with the effect and the workload's name. */
  readonly reason: string;
  readonly remedy?: string;
  /** Why the scheduler may find no place for a pod, which would make it worse. */
  readonly unsure?: string;
  /** The drain waits for its work to end, whatever follows. */
  readonly isAwaited?: boolean;
  /** That work never ends, so the node will return to service unresized. */
  readonly neverEnds?: boolean;
}

/** The worst that a run is expected to do to one workload. */
export interface WorkloadImpact extends Blow {
  /** That of the pods' controller, or `Pod` for a pod that has none. */
  readonly kind: string;
  /** `namespace/name`. */
  readonly name: string;
  /** How many of its pods are ready before the run. */
  readonly ready: number;
  /** The nodes whose turns take a pod of it, in order. */
  readonly nodes: readonly string[];
  readonly roles: readonly WorkloadRole[];
  /** It has a pod for each node, as a DaemonSet does, and that pod goes down with its node. */
  readonly perNode: boolean;
  readonly losesEmptyDir: boolean;
}

export interface FloatingAddress {
  readonly ip: string;
  readonly node: string;
}

export function worstFirst(a: Blow, b: Blow): number {
  return EFFECTS.indexOf(a.effect) - EFFECTS.indexOf(b.effect);
}

/** A pod that serves only its own node is not missed while that node is out. */
export function isNoteworthy({
  effect,
  perNode,
  roles,
}: Pick<WorkloadImpact, 'effect' | 'perNode'> & { readonly roles: readonly string[] }): boolean {
  return effect !== 'unaffected' && (!perNode || roles.length > 0);
}
