import { describe, expect, it } from 'vitest';
import { kubeletFlags } from '../../../lab/guest/kubelet/flags.js';
import { mergeConfigFiles, withCommandLine } from '../../../lab/guest/kubelet/k3s-config.js';
import { kubeletSettings } from '../../../lab/guest/kubelet/kubelet.js';

const capacity = { cores: 2, memoryKiB: 3_907_112, storageBytes: 40e9 };
const settings = (args: string[], files: Record<string, string> = {}, version = 'v1.34.3+k3s1') =>
  kubeletSettings({ version, args, dropIns: named(files), capacity });
const named = (files: Record<string, string>) => Object.entries(files).map(([name, text]) => ({ name, text }));
const K3S_HARD = { 'imagefs.available': '5%', 'nodefs.available': '5%' };

describe("k3s's files and command line", () => {
  it('replace a list, unless the key ends in +', () => {
    const merged = (files: Record<string, string>) => mergeConfigFiles('kubelet-arg: [a]', named(files))['kubelet-arg'];
    expect(merged({ '1.yaml': 'kubelet-arg: [b]' })).toEqual(['b']);
    expect(merged({ '2.yml': 'kubelet-arg+: c', '1.yaml': '"kubelet-arg+": [b]', '3.bak': 'kubelet-arg: x' })).toEqual([
      'a',
      'b',
      'c',
    ]);
    expect(merged({ '1.yaml': 'kubelet-arg+: [b]', '2.yaml': 'kubelet-arg: [c]' })).toEqual(['c']);
    expect(mergeConfigFiles(undefined, named({ '1.yaml': '\uFEFFkubelet-arg+:\r\n- b\r\n' }))).toEqual({
      'kubelet-arg': ['b'],
    });
  });

  it('let the command line win, and come last in a list', () => {
    const files = { server: 'https://a', 'kubelet-arg': ['a'], 'etcd-s3': true };
    expect(withCommandLine(files, ['--cluster-init', '--kubelet-arg', 'b=1', '--server=', '--etcd-s3=false'])).toEqual({
      server: '',
      'kubelet-arg': ['a', 'b=1'],
      'etcd-s3': false,
      'cluster-init': true,
    });
  });

  it("drop, follow or precede k3s's default flag, and keep repeats", () => {
    const flags = (...entries: string[]) => kubeletFlags([['m', 'default']], entries).map((flag) => flag.join(':'));
    expect(flags('z', '--m=a=1,b=2', 'm=c', 'a=')).toEqual(['a:', 'm:a=1,b=2', 'm:c', 'z:true']);
    expect(flags('m+=after', 'm-=before')).toEqual(['m:before', 'm:default', 'm:after']);
  });
});

describe("the lab's kubelet", () => {
  it('has only the defaults of k3s, with unset maps absent', () => {
    expect(settings([]).evictionHard).toEqual(K3S_HARD);
    expect(settings([], {}, 'v1.31.6+k3s1')).toEqual(settings([]));
    expect(settings(['kube-reserved='])).not.toHaveProperty('kubeReserved');
  });

  it('merges repeats of a map flag by key', () => {
    const args = ['kube-reserved=cpu=50m,memory=300Mi,ephemeral-storage=1Gi', 'kube-reserved=ephemeral-storage=2Gi'];
    expect(settings(args).kubeReserved).toEqual({ cpu: '50m', memory: '300Mi', 'ephemeral-storage': '2Gi' });
  });

  it.each(['v1.31.6+k3s1', 'v1.34.3+k3s1'])('loses the imagefs threshold to a flag, on %s', (version) => {
    const args = ['eviction-hard=memory.available<150Mi', 'eviction-hard=nodefs.available<10%'];
    expect(settings(args, {}, version).evictionHard).toEqual({
      'memory.available': '150Mi',
      'nodefs.available': '10%',
    });
  });

  it('merges drop-ins by key, and lets a flag empty their map', () => {
    const text = 'evictionHard: { memory.available: 150Mi }\nkubeReserved: { cpu: 50m }';
    const merged = settings(['kube-reserved=ephemeral-storage=3Gi'], { '50-x.conf': text });
    expect(merged.evictionHard).toEqual({ ...K3S_HARD, 'memory.available': '150Mi' });
    expect(merged.kubeReserved).toEqual({ 'ephemeral-storage': '3Gi' });
    expect(settings([], { '50-x.yaml': text })).toEqual(settings([]));
  });

  it('shows scalars with their types, the last one winning', () => {
    const args = ['max-pods=5', 'max-pods=6', 'eviction-pressure-transition-period=90s', 'cloud-provider=external'];
    expect(settings(args)).toMatchObject({ maxPods: 6, evictionPressureTransitionPeriod: '1m30s' });
  });

  it.each([
    [
      'eviction-soft=nodefs.available<15%',
      'grace period must be specified for the soft eviction threshold nodefs.available',
    ],
    ['eviction-soft-grace-period=nodefs.available=120', 'time: missing unit in duration "120"'],
    [
      'kube-reserved=memory=300MB',
      '--kube-reserved value failed to parse: failed to parse quantity "300MB" for "memory" resource',
    ],
    ['kube-reserved=disk=1Gi', 'cannot reserve "disk" resource'],
    ['system-reserved=cpu=-1', 'resource quantity for "cpu" cannot be negative: -1'],
    ['kube-reserved=memory=4Gi', 'invalid Node Allocatable configuration. Resource "memory" has a reservation of'],
    ['kube-reserved=cpu=2001m', 'Resource "cpu" has a reservation of'],
    ['kube-reserved=ephemeral-storage=39G', 'Expected capacity >= reservation.'],
    ['eviction-hard=memory.free<1Gi', 'unsupported eviction signal memory.free'],
    ['eviction-hard=memory.available=1Gi', 'malformed pair, expect string<string'],
    ['eviction-hard=nodefs.available<110%', 'eviction percentage threshold nodefs.available must be <= 100%: 110%'],
    ['eviction-hard=memory.available<0Mi', 'eviction threshold memory.available must be positive: 0'],
    ['memory=1', 'failed to parse kubelet flag: unknown flag: --memory'],
    ['enforce-node-allocatable=pods,kube-reserved', 'kubeReservedCgroup (--kube-reserved-cgroup) must be specified'],
  ])('dies of %s', (arg, message) => {
    expect(() => settings([arg])).toThrow(message);
  });

  it('accepts what is only useless', () => {
    const args = [
      'eviction-soft=nodefs.available<1%',
      'eviction-soft-grace-period=nodefs.available=2m,memory.available=1m',
    ];
    expect(settings([...args, 'kube-reserved=cpu=1900m', 'system-reserved=cpu=100m']).evictionSoft).toEqual({
      'nodefs.available': '1%',
    });
  });
});
