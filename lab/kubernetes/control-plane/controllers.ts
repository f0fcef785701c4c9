import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Facilities } from './facilities.js';
import type { Child, Flags } from './processes.js';

const CONTROLLERS = [
  'deployment',
  'replicaset',
  'daemonset',
  'statefulset',
  'job',
  'disruption',
  'nodelifecycle',
  'taint-eviction-controller',
  'podgc',
  'garbagecollector',
  'namespace',
  'persistentvolume-binder',
  'pvc-protection',
];
const REQUESTS_A_SECOND = 500;

type Program = 'kube-controller-manager' | 'kube-scheduler';

/**
 * The cluster's one controller manager and one scheduler. They run only while the API serves: starting afresh after a
 * gap is quicker than their back-off, and is what k3s does.
 */
export class Controllers {
  private readonly running = new Map<Program, Child>();
  private readonly flags: Readonly<Record<Program, Flags>>;

  constructor(
    private readonly facilities: Facilities,
    kubeconfig: string,
  ) {
    const config = join(facilities.directory, 'scheduler.json');
    writeFileSync(config, JSON.stringify(schedulerConfiguration(kubeconfig, facilities.isCopy)));
    this.flags = {
      'kube-scheduler': { config, 'secure-port': 0, 'feature-gates': 'DynamicResourceAllocation=false' },
      'kube-controller-manager': {
        kubeconfig,
        controllers: [
          ...CONTROLLERS,
          ...(facilities.hasRealNodes ? ['endpointslice'] : []),
          ...(facilities.isCopy ? ['resourcequota'] : []),
        ].join(','),
        'secure-port': 0,
        'leader-elect': false,
        'kube-api-qps': REQUESTS_A_SECOND,
        'kube-api-burst': REQUESTS_A_SECOND,
        // Its default is a directory of the host's, which it would create.
        'flex-volume-plugin-dir': join(facilities.directory, 'flex-volumes'),
      },
    };
  }

  start(): void {
    this.keepRunning('kube-controller-manager');
    this.keepRunning('kube-scheduler');
  }

  stop(): void {
    for (const child of this.running.values()) void child.kill();
    this.running.clear();
  }

  private keepRunning(program: Program): void {
    const child = this.facilities.processes.start(program, this.facilities.programs[program], this.flags[program]);
    this.running.set(program, child);
    const restart = (): void => {
      if (this.running.get(program) === child) this.keepRunning(program);
    };
    void child.ended.then(() => setTimeout(restart, 1000).unref());
  }
}

/**
 * Preferences outweigh free resources, so that a test can predict where a pod goes. Pod anti-affinity counts more than
 * node affinity, and a PreferNoSchedule taint counts most. A copy of a user's cluster keeps Kubernetes's default weights.
 */
function schedulerConfiguration(kubeconfig: string, isCopy = false): object {
  const enabled = [
    { name: 'TaintToleration', weight: 30 },
    { name: 'InterPodAffinity', weight: 20 },
    { name: 'NodeAffinity', weight: 10 },
  ];
  return {
    apiVersion: 'kubescheduler.config.k8s.io/v1',
    kind: 'KubeSchedulerConfiguration',
    clientConnection: { kubeconfig, qps: REQUESTS_A_SECOND, burst: REQUESTS_A_SECOND },
    leaderElection: { leaderElect: false },
    podMaxBackoffSeconds: 1,
    profiles: [isCopy ? {} : { plugins: { score: { enabled } } }],
  };
}
