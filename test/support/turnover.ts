import { expect } from 'vitest';
import type { Summary } from '../../lab/ledger/summary.js';
import { expectCleanLedger, type Lab } from './lab.js';
import { expectExit } from './resize.js';
import { expectNothingOfOurs } from './situations.js';

export const DELETING = ['--yes', '--accept', 'delete-server'];

/** What the ledger must show after a run in which servers came or went. It then starts afresh. */
export async function expectTurnover(lab: Lab, expected: Partial<Summary>): Promise<void> {
  expectCleanLedger(await lab.ledger(), { typeChanges: 0, quorumLosses: 0, ...expected });
  await lab.resetLedger();
}

/** Each server is a Node, each Node a server, and `status` finds no drift. Returns the servers' types by name. */
export async function expectWhole(lab: Lab): Promise<Record<string, string>> {
  await expectNothingOfOurs(lab);
  expectExit(await lab.cli(['status']), 0);
  const { servers } = await lab.hetzner('/servers');
  const types = Object.fromEntries(
    servers.map(({ name, server_type }: { name: string; server_type: { name: string } }) => [name, server_type.name]),
  );
  const nodes = (await lab.kubectl(['get', 'nodes', '-o=jsonpath={.items[*].metadata.name}'])).split(' ');
  expect(nodes.sort()).toEqual(
    Object.keys(types)
      .filter((name) => !name.includes('nat-router'))
      .sort(),
  );
  return types;
}

/** Runs a command that must refuse, and returns what it said. */
export async function refused(lab: Lab, args: string[]): Promise<string> {
  const { output } = expectExit(await lab.cli(args), 1);
  expect(output).toContain('Nothing was changed.');
  return output;
}
