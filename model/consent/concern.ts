import { listed } from '../util/text.js';

/** What `--accept` can consent to. */
export const RISKS = {
  'api-downtime': 'the Kubernetes API stops while a control plane is out',
  downsize: 'a node gets fewer cores or less memory',
  'hard-poweroff': 'the power is cut if a guest ignores the shutdown',
  'delete-bare-pods': 'pods that no controller will recreate are deleted',
  'kill-jobs': 'work that cannot be repeated is evicted if it has not ended within the drain timeout',
  'operator-budget':
    'a drain is tried although a budget blocks it now, because a Kubernetes operator may relax that budget',
  'webhook-deadlock':
    'the only pods of an admission webhook are evicted, although their replacements need that webhook',
  'undo-resize': 'a node goes back to a type that it was resized from',
  'out-of-stock': 'a type is tried although Hetzner lists it as sold out',
  'low-disk': 'pods are moved to nodes that have little free disk',
  'no-snapshot': 'nodes are resized without a snapshot of the datastore',
  'tight-memory': 'kubelet reservations go to nodes that have little memory to spare, or await a resize',
  'deploy-needs-api': "prepare stops the Kubernetes API although the deploy's state has resources that need one",
  'delete-server': 'a server is deleted, with its disk, its backups and its public address',
  'lose-local-data': 'data that only a deleted node holds, on its disk or on its own volumes, is lost',
  'strand-pods': 'a node is deleted although some of its pods can run on no other node',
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
  /** Only in a preview, which counts this as a warning: the run itself refuses unless `risk` is accepted. */
  readonly needsConsent?: true;
}

/** The concerns, each once, with the refusals that were consented to turned into warnings. */
export function withConsent(concerns: readonly Concern[], accepted: readonly Risk[]): Concern[] {
  const distinct = new Map(concerns.map((concern) => [`${concern.rule} ${concern.message}`, concern]));
  return [...distinct.values()].map((concern) =>
    concern.risk && accepted.includes(concern.risk) ? { ...concern, severity: 'warning', remedy: undefined } : concern,
  );
}

export function isRefusal({ severity }: Concern): boolean {
  return severity === 'refusal';
}

/** Whether the run, with the flags that were given, would stop for this. */
export function stopsRun(concern: Concern): boolean {
  return isRefusal(concern) || concern.needsConsent === true;
}

export function refusal(rule: string, message: string, remedy: string, risk?: Risk): Concern {
  return { rule, severity: 'refusal', message, remedy, risk };
}

/** One concern that lists all the names, or none if there are no names. */
export function about(names: readonly string[], rule: string, severity: Concern['severity'], text: string): Concern[] {
  return names.length === 0 ? [] : [{ rule, severity, message: `${text}: ${listed(names)}.` }];
}

/** The cause, the remedy and any --accept flag, as one paragraph. */
export function describeConcern(concern: Concern): string {
  const { message, remedy, risk } = concern;
  const consent =
    risk && stopsRun(concern) && !remedy?.includes(`--accept ${risk}`) ? `To go ahead, add --accept ${risk}.` : '';
  return [message.replace(/(?<![.?])$/, '.'), remedy, consent].filter(Boolean).join(' ');
}
