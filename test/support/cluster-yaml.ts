/** The reference story's cluster, with anything else laid over it. JSON is YAML too. */
export function clusterYaml(pools: Record<string, object | undefined> = {}, top: object = {}): string {
  const reference = {
    'control-plane': { role: 'control-plane', serverType: 'cax11', count: 1 },
    'worker-nbg1': workers({ count: 3 }),
  };
  return JSON.stringify(
    { version: 1, name: 'prod', location: 'nbg1', ...top, pools: { ...reference, ...pools } },
    null,
    2,
  );
}

export const workers = (settings: object) => ({ role: 'worker', serverType: 'cax11', ...settings });
