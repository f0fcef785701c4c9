// Small, crowded clusters for comparing our forecast with kube-scheduler. Many share one API server, so each has its own
// namespaces, label values and topology keys, and its pods select its nodes.
import { Random } from '../../simulation/random.js';
import { HOSTNAME, ownedBy } from './kube-objects.js';

export const CLUSTER_LABEL = 'cluster';
export const PRIORITY_CLASS = 'important';
const DRIVER = 'csi.hetzner.cloud';
const ZONE = 'topology.kubernetes.io/zone';
const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
const WIDGETS = 'example.com/widget';

export interface Manifest {
  readonly metadata: { name: string; namespace?: string; [field: string]: unknown };
  readonly spec?: Record<string, unknown>;
  readonly status?: object;
}

export type GeneratedCluster = ReturnType<typeof generateCluster>;
type Machine = ReturnType<typeof machineOf>;

/** What the pods of one workload have in common. */
interface App {
  readonly id: string;
  readonly name: string;
  readonly random: Random;
  readonly machines: readonly Machine[];
  readonly spec: Record<string, unknown>;
  readonly affinity: Record<string, object>;
  readonly requests: Record<string, string>;
  ports: object[];
  /** Where its pods can be at the start. This keeps most clusters plausible, and need not be exact. */
  allows: ((machine: Machine) => boolean)[];
  onePerNode: boolean;
  volume?: (machine: Machine) => { labels?: object; spec?: object };
}

function machineOf(id: string, index: number, random: Random) {
  const [cpu, memory] = random.pick([
    [2000, 4096],
    [2000, 4096],
    [4000, 8192],
  ] as const);
  const name = `${id}-n${index}`;
  return {
    ...{ name, cpu, memory, left: { cpu: cpu as number, memory: memory as number } },
    zone: random.chance(0.93) ? `${id}-z${random.between(0, 2)}` : undefined,
    disk: random.pick(['ssd', 'hdd']),
    generation: random.between(1, 3),
    taint: index > 0 && random.chance(0.15) ? random.pick(['NoSchedule', 'NoExecute', 'PreferNoSchedule']) : undefined,
    cordoned: index > 0 && random.chance(0.06),
    pods: random.chance(0.12) ? random.between(2, 4) : 110,
    widgets: index === 0 || random.chance(0.5) ? 2 : 0,
    attachLimit: random.pick([1, 1, 2, 16]),
  };
}

const nodeTerm = (key: string, operator: string, values?: string[]) => ({
  matchExpressions: [{ key, operator, values }],
});
const selecting = (app: string) => ({ matchLabels: { app } });
const topologyOf = ({ id, random }: App) => random.pick([HOSTNAME, HOSTNAME, `${id}/zone`]);
const otherApp = ({ id, random }: App) => `${id}-app${random.between(0, 2)}`;

function podTerm(app: App, target: string) {
  const { id, random } = app;
  const scope = random.pick([
    ...[{}, {}, { namespaceSelector: {} }],
    { namespaces: [`${id}-a`, `${id}-b`] },
    { namespaceSelector: { matchLabels: { team: random.pick(['a', 'b']) } } },
  ]);
  return { labelSelector: selecting(target), topologyKey: topologyOf(app), ...scope };
}

function spread({ name, random }: App, topologyKey: string) {
  // Other clusters' nodes have a hostname too, and only the node selector keeps them from counting as domains.
  const nodeAffinityPolicy = topologyKey !== HOSTNAME && random.chance(0.4) ? 'Ignore' : undefined;
  return {
    ...{ topologyKey, nodeAffinityPolicy, whenUnsatisfiable: 'DoNotSchedule' },
    labelSelector: random.chance(0.1) ? {} : selecting(name),
    maxSkew: random.pick([1, 1, 2]),
    minDomains: random.chance(0.25) ? random.between(2, 4) : undefined,
    nodeTaintsPolicy: random.chance(0.5) ? 'Honor' : undefined,
    matchLabelKeys: random.chance(0.3) ? ['revision'] : undefined,
  };
}

/** Each gives a workload something that one of the scheduler's filters looks at. */
const TRAITS: ((app: App) => void)[] = [
  (app) => {
    const { disk } = app.machines[0]!;
    app.spec.nodeSelector = { [CLUSTER_LABEL]: app.id, disk };
    app.allows.push((machine) => machine.disk === disk);
  },
  (app) => {
    const { generation, name } = app.machines[0]!;
    const byName = { matchFields: [{ key: 'metadata.name', operator: 'In', values: [name] }] };
    const terms = [nodeTerm('generation', 'Gt', [String(generation)]), byName];
    app.affinity.nodeAffinity = { [REQUIRED]: { nodeSelectorTerms: terms } };
    app.allows.push((machine) => machine.generation > generation || machine.name === name);
  },
  ({ spec, random }) => {
    const dedicated = { key: 'dedicated', value: 'yes' };
    spec.tolerations = [random.pick([dedicated, { ...dedicated, effect: 'NoSchedule' }, { operator: 'Exists' }])];
  },
  (app) => {
    const { random } = app;
    const hostIP = random.pick(['0.0.0.0', '10.0.0.1', '10.0.0.2']);
    app.ports = [{ containerPort: 80, hostPort: 80, hostIP, protocol: random.pick(['TCP', 'TCP', 'UDP']) }];
    app.onePerNode = true;
  },
  ({ spec, random }) => {
    const resources = { requests: { cpu: `${random.pick([200, 900])}m` } };
    const ports = random.chance(0.3) ? [{ containerPort: 81, hostPort: 81 }] : [];
    const sidecar = { name: 'sidecar', image: 'none', restartPolicy: 'Always', resources, ports };
    spec.initContainers = [sidecar, { name: 'init', image: 'none', resources }].slice(0, random.between(1, 2));
  },
  ({ spec }) => (spec.resources = { requests: { memory: '2560Mi' } }),
  (app) => {
    app.requests[WIDGETS] = '1';
    app.allows.push(({ widgets }) => widgets > 0);
    app.onePerNode = true;
  },
  (app) => {
    const terms: object[] = [podTerm(app, app.random.chance(0.3) ? app.name : otherApp(app))];
    if (app.random.chance(0.3)) terms.push({ ...terms[0], labelSelector: { matchLabels: { revision: '1' } } });
    app.affinity.podAffinity = { [REQUIRED]: terms };
  },
  (app) => {
    app.affinity.podAntiAffinity = { [REQUIRED]: [podTerm(app, app.name)] };
    app.onePerNode = true;
  },
  (app) => (app.affinity.podAntiAffinity = { [REQUIRED]: [podTerm(app, otherApp(app))] }),
  (app) => (app.spec.topologySpreadConstraints = [spread(app, topologyOf(app))]),
  (app) => (app.spec.topologySpreadConstraints = [spread(app, `${app.id}/zone`), spread(app, HOSTNAME)]),
  (app) => {
    const within = (key: string, value = '') => ({
      spec: { nodeAffinity: { required: { nodeSelectorTerms: [nodeTerm(key, 'In', [value])] } } },
    });
    app.volume = app.random.pick<App['volume']>([
      ({ name }) => within(HOSTNAME, name),
      ({ zone }) => (zone ? within(ZONE, zone) : {}),
      ({ zone }) => ({ labels: zone ? { [ZONE]: `${zone}__elsewhere` } : {} }),
    ]);
  },
  (app) => (app.volume = () => ({})),
  ({ spec }) => (spec.priorityClassName = PRIORITY_CLASS),
];

/** The first node is the one to drain. */
export function generateCluster(seed: number, index: number) {
  const random = new Random(seed * 10_000 + index);
  const id = `c${index}`;
  const machines = Array.from({ length: random.between(2, 5) }, (_, each) => machineOf(id, each, random));
  const storage = { volumes: [] as Manifest[], claims: [] as Manifest[] };
  const pods = Array.from({ length: random.between(3, 7) }, (_, each) => {
    const app: App = {
      ...{ id, name: `${id}-app${each}`, random, machines },
      ...{ spec: {}, affinity: {}, requests: {}, ports: [], allows: [], onePerNode: false },
    };
    for (let count = random.pick([0, 1, 1, 1, 2]); count > 0; count--) random.pick(TRAITS)(app);
    return podsOf(app, storage);
  }).flat();
  const labels = { [CLUSTER_LABEL]: id };
  return {
    ...{ id, drained: machines[0]!.name, pods, ...storage },
    namespaces: ['a', 'b'].map((team): Manifest => ({
      metadata: { name: `${id}-${team}`, labels: { ...labels, team } },
    })),
    nodes: machines.map((machine) => nodeOf(id, machine)),
    csiNodes: machines.map(({ name, attachLimit: count }): Manifest => ({
      metadata: { name, labels },
      spec: { drivers: [{ name: DRIVER, nodeID: name, allocatable: { count } }] },
    })),
  };
}

function nodeOf(id: string, machine: Machine): Manifest {
  const { name, zone, disk, generation, taint } = machine;
  const place = { [HOSTNAME]: name, [ZONE]: zone, [`${id}/zone`]: zone };
  const size = {
    cpu: `${machine.cpu}m`,
    memory: `${machine.memory}Mi`,
    pods: machine.pods,
    [WIDGETS]: machine.widgets,
  };
  return {
    metadata: { name, labels: { [CLUSTER_LABEL]: id, ...place, disk, generation: String(generation) } },
    spec: { unschedulable: machine.cordoned, taints: taint ? [{ key: 'dedicated', value: 'yes', effect: taint }] : [] },
    status: { capacity: size, allocatable: size, conditions: [{ type: 'Ready', status: 'True' }] },
  };
}

function podsOf(app: App, storage: { volumes: Manifest[]; claims: Manifest[] }): Manifest[] {
  const { id, name, random } = app;
  const namespace = `${id}-${random.pick(['a', 'a', 'a', 'b'])}`;
  const [cpu, memory] = [random.pick([0, 100, 100, 250, 700]), random.pick([0, 128, 256, 512, 1200, 2000])];
  const limits = WIDGETS in app.requests ? { [WIDGETS]: '1' } : {};
  const resources = { requests: { cpu: `${cpu}m`, memory: `${memory}Mi`, ...app.requests }, limits };
  const kind = random.chance(0.1) ? 'DaemonSet' : 'ReplicaSet';
  const used = new Set<Machine>();
  return Array.from({ length: random.between(1, 4) }, (_, replica): Manifest[] => {
    const possible = app.machines.filter(
      (machine) =>
        app.allows.every((allows) => allows(machine)) &&
        (!machine.taint || app.spec.tolerations) &&
        !(app.onePerNode && used.has(machine)) &&
        cpu <= machine.left.cpu &&
        memory <= machine.left.memory,
    );
    const machine = replica === 0 && random.chance(0.5) ? possible[0] : possible.length > 0 && random.pick(possible);
    // Some of the pods that fit nowhere are Pending before the drain.
    if (!machine && (kind === 'DaemonSet' || random.chance(0.8))) return [];
    if (machine) {
      used.add(machine);
      machine.left = { cpu: machine.left.cpu - cpu, memory: machine.left.memory - memory };
    }
    const metadata = {
      // The scheduler takes the pods that it finds at its start in the order of their names.
      ...{ name: `p${random.between(100, 999)}-${name}-${replica}`, namespace, ...ownedBy(kind, name) },
      labels: { [CLUSTER_LABEL]: id, app: name, revision: random.pick(['1', '1', '2']) },
    };
    const claimName = `${name}-${replica}`;
    if (app.volume) addVolume(app, { name: claimName, namespace }, machine || app.machines[0]!, storage);
    const spec = {
      ...{ nodeSelector: { [CLUSTER_LABEL]: id }, ...app.spec, affinity: app.affinity },
      ...{ nodeName: machine ? machine.name : undefined, terminationGracePeriodSeconds: 0 },
      containers: [{ name: 'main', image: 'none', resources, ports: app.ports }],
      volumes: app.volume ? [{ name: 'data', persistentVolumeClaim: { claimName } }] : [],
    };
    const ownerReferences = metadata.ownerReferences.map((owner) => ({ ...owner, apiVersion: 'apps/v1', uid: name }));
    const pod = { metadata: { ...metadata, ownerReferences }, spec };
    if (!app.volume || kind === 'DaemonSet' || !machine || random.chance(0.9)) return [pod];
    // A second pod waits for the same claim, which admits only one.
    return [pod, { metadata: { ...pod.metadata, name: `p0-${claimName}` }, spec: { ...spec, nodeName: undefined } }];
  }).flat();
}

function addVolume(
  { id, volume }: App,
  claim: { name: string; namespace: string },
  machine: Machine,
  storage: { volumes: Manifest[]; claims: Manifest[] },
): void {
  const { labels, spec } = volume!(machine);
  const [accessModes, size] = [['ReadWriteOncePod'], { storage: '1Gi' }];
  storage.volumes.push({
    metadata: { name: claim.name, labels: { [CLUSTER_LABEL]: id, ...labels } },
    spec: { ...spec, accessModes, capacity: size, claimRef: claim, csi: { driver: DRIVER, volumeHandle: claim.name } },
  });
  storage.claims.push({
    metadata: { ...claim, labels: { [CLUSTER_LABEL]: id }, annotations: { 'pv.kubernetes.io/bind-completed': 'yes' } },
    spec: { accessModes, volumeName: claim.name, resources: { requests: size } },
  });
}
