import type { Hardware } from './machine.js';

/** What a container image turns out to be on a node. The lab has no registry, so the name decides. */
export interface ImageOnNode {
  /** Why it cannot be pulled there, if it cannot. */
  readonly pullError: string | undefined;
  /** What its configuration says. */
  readonly architecture: string;
  /** Whether its programs can be executed there. */
  readonly runs: boolean;
}

export function imageOnNode(image: string, nodeArchitecture: string, hasCredentials: boolean): ImageOnNode {
  const [, form, builtFor = nodeArchitecture] = /(only|index|mislabelled)-(amd64|arm64)/.exec(image) ?? [];
  const runs = builtFor === nodeArchitecture;
  const denied = /(^|\/)private\//.test(image) && !hasCredentials;
  const noMatch = form === 'index' && !runs ? 'no match for platform in manifest: not found' : undefined;
  return {
    pullError: denied ? 'pull access denied, repository does not exist or may require authorization' : noMatch,
    architecture: form === 'only' ? builtFor : nodeArchitecture,
    runs,
  };
}

/** As Kubernetes and registries spell it. */
export function architectureOf({ architecture }: Hardware): 'arm64' | 'amd64' {
  return architecture === 'arm' ? 'arm64' : 'amd64';
}
