// What the library's functions take. Scripts are often plain JavaScript, so each value is also checked at run time.
import { z } from 'zod';
import { type Risk, RISKS } from '../../model/consent/concern.js';
import type { Role } from '../../model/kube/objects.js';
import { HOUR } from '../../model/util/duration.js';
import { UsageError } from '../../model/util/errors.js';
import { didYouMean } from '../../model/util/suggest.js';
import type { Emit } from '../engine/events.js';

export interface ProjectOptions {
  /** Holds rescale.yaml, and cluster.yaml or the Terraform files. Default: the current directory. */
  readonly directory?: string;
  /** Default: as rescale.yaml says, or `KUBECONFIG`. */
  readonly kubeconfig?: string;
  /** The kube context. Default: as rescale.yaml says, or the current one. */
  readonly context?: string;
  /** The Terraform workspace. Default: as rescale.yaml says, or the selected one. */
  readonly workspace?: string;
  /** False is the same as `--no-ssh`. Default: true. */
  readonly ssh?: boolean;
  /** Called for each step, wait and notice. If it throws, the run stops at its next safe point. */
  readonly onEvent?: Emit;
  /** Stops the run at its next safe point, with the server on. */
  readonly signal?: AbortSignal;
}

export interface RiskOptions extends ProjectOptions {
  /** The risks that you accept. Default: none. */
  readonly accept?: readonly Risk[];
  /** The pause between two nodes, in milliseconds. Default: as rescale.yaml says. */
  readonly soakMs?: number;
}

export interface NodeSelection {
  /** Servers' names, `POOL/KEY`s and pools. Default: all. */
  readonly nodes?: readonly string[];
  readonly role?: Role;
}

export interface Consent {
  /** Asked before anything is changed. Return true to go ahead. */
  readonly confirm: (question: string) => boolean | Promise<boolean>;
  /** Called with the run's id, which `report` takes. It is not called if the run log cannot be written. */
  readonly onRunStarted?: (id: string) => void;
}

export const text = z.string().min(1);
export const texts = z.array(text);
export const flag = z.boolean().optional();
/** Node's timers fire at once when set to more than 24 days. */
export const milliseconds = z
  .number()
  .min(0)
  .max(500 * HOUR);
export const callback = z.custom((value) => typeof value === 'function', 'expected a function');
export const risks = z.array(z.enum(Object.keys(RISKS))).optional();
export const SELECTION = { nodes: texts.optional(), role: z.enum(['worker', 'control-plane']).optional() };

/** Every function that reaches a cluster takes these, so that one object of options can serve several calls. */
export const COMMON = {
  directory: z.string().optional(),
  kubeconfig: text.optional(),
  context: text.optional(),
  workspace: text.optional(),
  ssh: flag,
  accept: risks,
  soakMs: milliseconds.optional(),
  onEvent: callback.optional(),
  onRunStarted: callback.optional(),
  confirm: callback.optional(),
  signal: z.instanceof(AbortSignal).optional(),
};

/** Throws a `UsageError` for a wrong value, and for an unknown key unless `schema` is a loose object. */
export function checkOptions(functionName: string, schema: z.ZodObject, options: unknown): void {
  const mistakes = (schema.safeParse(options).error?.issues ?? []).flatMap((issue) =>
    issue.code === 'unrecognized_keys'
      ? issue.keys.map((key) => `There is no option "${key}".${didYouMean(key, Object.keys(schema.shape))}`)
      : `${issue.path.join('.') || 'The options'}: ${issue.message}.`,
  );
  if (mistakes.length === 0) return;
  throw new UsageError(
    [`${functionName}() was called with wrong options. Nothing was changed.`, ...mistakes].join('\n'),
  );
}
