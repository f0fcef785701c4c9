import { setTimeout as sleep } from 'node:timers/promises';
import { named as byName, SERVER_TYPES } from './cloud/catalog.js';
import type { Controls } from './control.js';
import { LabUsageError } from './errors.js';
import { FAULTS_OF } from './node-kind.js';
import type { LabServer } from './servers.js';
import type { RunningLab } from './start.js';

const RETURN_LIMIT_MS = 600_000;

export function controlsOf(lab: RunningLab): Controls {
  const { faults, ledger, servers, ssh } = lab;
  return {
    ledger({ reset }) {
      const report = ledger.report();
      if (reset) ledger.reset();
      return report;
    },
    async fault({ name, node }) {
      const named = node === undefined ? undefined : servers.find(node);
      const unable = (named ? [named] : servers.all()).find(({ kind }) => !FAULTS_OF[kind].includes(name));
      if (unable) {
        throw new LabUsageError(
          `${unable.name} is a virtual machine, and only simulated nodes have the fault ${name}. Name one of those, or cause it by hand with "lab ssh".`,
        );
      }
      if (name !== 'resized-in-console') {
        faults.turnOn(name, named?.name);
        return { server: named?.name };
      }
      const server = named ?? servers.all().find(({ role }) => role === 'worker');
      if (server === undefined) throw new LabUsageError('The lab has no worker. Name the node to resize.');
      await resizeInConsole(lab, server);
      return { server: server.name };
    },
    clearFaults: () => faults.clear(),
    slowDown: (durations) => lab.cloud.setDurations(durations),
    stock({ type, stock }) {
      if (!byName(SERVER_TYPES, type)) throw new LabUsageError(`The lab has no server type "${type}".`);
      lab.cloud.setStock(type, stock);
    },
    quota: (limits) => lab.cloud.setServerQuota(limits.servers),
    backdate({ node }) {
      const meant = node === undefined ? servers.all() : [servers.find(node)];
      for (const { machine } of meant) lab.cloud.backdate(machine.identity.id);
      return meant.map(({ name }) => name);
    },
    nodes: () => servers.all().map(({ name, node, role, machine }) => ({ name, node, role, id: machine.identity.id })),
    route: ({ node }) => ssh.route(servers.find(node)),
  };
}

/** The types of a line, such as cx23 and cx33, differ only in the first digit. */
function nextBigger(type: string): string | undefined {
  return byName(
    SERVER_TYPES,
    type.replace(/\d/, (size) => String(Number(size) + 1)),
  )?.name;
}

async function resizeInConsole({ cloud, cluster }: RunningLab, { name, role, machine }: LabServer): Promise<void> {
  const type = nextBigger(machine.hardware.serverType);
  if (type === undefined) {
    throw new LabUsageError(
      `${name} is a ${machine.hardware.serverType}, and the lab has no bigger type of that line.`,
    );
  }
  const bootId = (): string | undefined => cluster.nodes().find((node) => node.name === name && node.ready)?.bootId;
  const before = cluster.nodes().find((node) => node.name === name)?.bootId;
  await cloud.resizeInConsole(machine.identity.id, type, { upgradeDisk: true });

  const deadline = Date.now() + RETURN_LIMIT_MS;
  while (role !== undefined && (!cluster.apiServes() || [before, undefined].includes(bootId()))) {
    if (Date.now() > deadline) throw new Error(`${name} is a ${type} now, but its Node has not come back.`);
    await sleep(50);
  }
}
