/** What `--accept` can consent to. */
export const RISKS = {
  'api-downtime': 'the Kubernetes API stops while a control plane is out',
  downsize: 'a node gets fewer cores or less memory',
  'hard-poweroff': 'the power is cut if a guest ignores the shutdown',
  'delete-bare-pods': 'pods that no controller will recreate are deleted',
  'undo-resize': 'a node goes back to a type that it was resized from',
  rewind: 'every Kubernetes object goes back to the time of a snapshot',
} as const;

export type Risk = keyof typeof RISKS;

/** Something the operator should know before a node is touched. Only a refusal stops the run. */
export interface Concern {
  readonly rule: string;
  readonly severity: 'refusal' | 'warning' | 'note';
  readonly message: string;
  readonly remedy?: string;
  /** The consent that turns this refusal into a warning. Without it, the refusal cannot be consented to. */
  readonly risk?: Risk;
}
