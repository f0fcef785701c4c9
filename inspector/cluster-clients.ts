import type { Plan } from './plan.js';

/** The providers that reach a Kubernetes API to refresh or read. */
const OF_A_CLUSTER = /^(kubernetes|helm|kubectl|flux|kustomization|k8s|argocd|carvel|kapp|k14s)_/;
/** These only render text. */
const RENDERS =
  /^(helm_template|kubectl_(file_documents|path_documents|filename_list|kustomize_documents)|flux_(install|sync)|kustomization_(build|overlay)|(carvel|k14s)_(ytt|kbld))$/;

/** The types of the resources and data sources for which planning or applying needs a Kubernetes API. */
export function typesNeedingKubernetes({ changes, dataTypes = [] }: Plan): string[] {
  const types = new Set([...changes.map(({ type }) => type), ...dataTypes]);
  return [...types].filter((type) => OF_A_CLUSTER.test(type) && !RENDERS.test(type)).sort();
}
