// `doctor`, `status`, `types` and `recommend`. They change nothing in the cluster, and take no lock.
import { z } from 'zod';
import { parseAddress } from '../../clients/prometheus/addresses.js';
import type { DoctorCheck } from '../queries/doctor/check.js';
import { examine } from '../queries/doctor/doctor.js';
import { recommend as advise, type Recommendation, USUAL_MARGIN } from '../queries/recommend/recommend.js';
import { isAdoptable } from '../queries/status/drift.js';
import { readStatus, type Status } from '../queries/status/status.js';
import { readTypeChoices, type TypeChoices } from '../queries/types.js';
import { callback, type NodeSelection, type Consent, type ProjectOptions, text, texts } from './options.js';
import { scriptQuery } from './script.js';

export interface RecommendOptions extends ProjectOptions {
  /** Default: all. */
  readonly pools?: readonly string[];
  /** What is added to the measured use, as a fraction. Default: 0.2. */
  readonly margin?: number;
  /** A URL, `NAMESPACE/SERVICE:PORT`, or false for none. Default: the cluster is searched. */
  readonly prometheus?: string | false;
}

/** Checks the programs, the token, the state, the kube context and SSH. `ok` is false if any check failed. */
export function doctor(options: ProjectOptions = {}): Promise<{ ok: boolean; checks: readonly DoctorCheck[] }> {
  return scriptQuery({ name: 'doctor', tokenOptional: true }, options, async (session) => {
    const checks = await examine(session);
    return { ok: checks.every(({ result }) => result !== 'failed'), checks };
  });
}

/** Each node as every source sees it. `ok` is false on drift, and if a source did not answer. */
export function status(options: ProjectOptions = {}): Promise<Status & { readonly ok: boolean }> {
  return scriptQuery({ name: 'status', tokenOptional: true }, options, async (session) => {
    const found = await readStatus(session);
    return { ok: found.drift.length === 0 && found.unreachable.length === 0, ...found };
  });
}

/** Writes the types that were changed outside Terraform into cluster.yaml, and returns those nodes' names. */
export function adoptDrift(options: ProjectOptions & Consent): Promise<string[]> {
  return scriptQuery({ name: 'adoptDrift', takes: { confirm: callback } }, options, async (session) => {
    const { drift, adoption } = await readStatus(session);
    if (!adoption.clusterFile) return [];
    await session.confirm(`Save ${adoption.clusterFile.file}?`);
    await session.project.clusterFile?.save(adoption.clusterFile.after);
    return drift.filter(isAdoptable).map(({ node }) => node);
  });
}

/** The types that each server can become, with stock and cost. */
export function serverTypes(options: ProjectOptions & Pick<NodeSelection, 'nodes'> = {}): Promise<TypeChoices> {
  const called = { name: 'serverTypes', takes: { nodes: texts.optional() } };
  return scriptQuery(called, { ...options, ssh: false }, (session) => readTypeChoices(session, options.nodes ?? []));
}

/** Which type each pool needs, why, and at what price. */
export function recommend(options: RecommendOptions = {}): Promise<Recommendation> {
  const takes = {
    pools: texts.optional(),
    margin: z.number().min(0).max(10).optional(),
    prometheus: text.or(z.literal(false)).optional(),
  };
  return scriptQuery({ name: 'recommend', takes }, { ...options, ssh: false }, (session) => {
    const {
      pools: names = [],
      margin = USUAL_MARGIN,
      prometheus: given,
      directory: dir,
      kubeconfig,
      context,
      workspace,
    } = options;
    const prometheus = given === false ? 'none' : given === undefined ? undefined : parseAddress(given);
    const flags = Object.entries({ dir, kubeconfig, context, workspace }).flatMap(([name, value]) =>
      value === undefined ? [] : [`--${name}`, value],
    );
    return advise(session, { names, margin, prometheus, flags });
  });
}
