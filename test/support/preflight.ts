import { expect } from 'vitest';
import type { Result } from './command.js';
import { type Checkout, expectCleanLedger, type Lab } from './lab.js';

export async function clearUpAfterFailure(lab: Lab) {
  await Promise.all([
    lab.clearFaults(),
    lab.kubectl(['delete', 'deployments,jobs,pods,poddisruptionbudgets', '--all', '--wait=false']),
  ]);
}

/** Exit 1, with each of these in the output, and nothing for a bystander to see. */
export async function expectRefusal(lab: Lab, running: Promise<Result>, ...messages: string[]) {
  const { code, output } = await running;
  expect(code, output).toBe(1);
  for (const message of [...messages, 'Nothing was changed.']) expect(output).toContain(message);
  expectCleanLedger(await lab.ledger(), {
    typeChanges: 0,
    maxNodesOut: 0,
    cordons: 0,
    evictions: 0,
    k3sRestarts: 0,
    hetznerWrites: 0,
  });
  expect(await lab.kubectl(['get', 'lease', 'k3s-rescale', '--namespace=kube-system', '--ignore-not-found'])).toBe('');
}

export async function expectResize(lab: Lab, running: Promise<Result>, nodesCordoned: string[] = []) {
  const result = await running;
  expect(result.code, result.output).toBe(0);
  expectCleanLedger(await lab.ledger(), { typeChanges: 1, nodesCordoned });
  return result;
}

export async function terraform(project: Checkout, ...args: string[]) {
  const { code, output } = await project.terraform([...args, '-input=false']);
  expect(code, output).toBe(0);
}
