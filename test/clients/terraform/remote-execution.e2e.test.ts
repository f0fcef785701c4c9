import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { requireLocalPlan } from '../../../clients/terraform/remote-execution.js';
import { ensurePrograms } from '../../../lab/programs/programs.js';
import { scratchDirectory } from '../../support/command.js';
import { clientIn, stubEnvironment, writeFiles } from '../../support/terraform-client.js';

const programs = await ensurePrograms(['tofu', 'terraform']);
const SETTINGS = '{\nhostname = "hcp.invalid"\norganization = "acme"\nworkspaces { name = "prod" }\n}';
const REFUSAL = /runs its plans and applies remotely[^]*Nothing was changed[^]*execution mode to Local/;

/** As much of HCP Terraform's API as a workspace with no state needs. Gives the requests that would change something. */
async function startHcp(mode: string): Promise<string[]> {
  const writes: string[] = [];
  const attributes = { name: 'prod', 'execution-mode': mode, 'terraform-version': 'latest' };
  const workspace = {
    id: 'ws-1',
    type: 'workspaces',
    attributes: { ...attributes, permissions: { 'can-queue-run': true } },
  };
  const answers: [RegExp, unknown][] = [
    [/\/ping$/, {}],
    [/\/entitlement-set$/, { id: 'org-1', type: 'entitlement-sets', attributes: { operations: true } }],
    [/\/workspaces$/, [workspace]],
    [/\/workspaces\/(prod|ws-1)(\/actions\/(un)?lock)?$/, workspace],
  ];
  const server = createServer(({ method, url = '' }, response) => {
    if (method !== 'GET' && !url.endsWith('lock')) writes.push(`${method} ${url}`);
    const data = answers.find(([path]) => path.test(url.split('?')[0]!))?.[1];
    response.writeHead(data ? 200 : 404, { 'content-type': 'application/vnd.api+json', 'tfp-api-version': '2.6' });
    response.end(JSON.stringify({ data, meta: { pagination: { 'current-page': 1, 'total-pages': 1 } } }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const api = `http://127.0.0.1:${(server.address() as AddressInfo).port}/api/v2/`;
  const services = ['tfe.v2', 'tfe.v2.1', 'state.v2'].map((name) => `"${name}" = "${api}"`).join('\n');
  const config = `host "hcp.invalid" {\nservices = {\n${services}\n}\n}\ncredentials "hcp.invalid" { token = "t" }\n`;
  stubEnvironment({ TF_CLI_CONFIG_FILE: join(writeFiles(scratchDirectory(), { 'cli.tfrc': config }), 'cli.tfrc') });
  return writes;
}

describe.each([
  ['terraform', 'cloud'],
  ['terraform', 'backend "remote"'],
  ['tofu', 'cloud'],
] as const)('%s with %s', (name, block) => {
  async function initialised() {
    const files = { 'main.tf': `terraform {\n${block} ${SETTINGS}\n}\nresource "terraform_data" "it" {}\n` };
    const { terraform } = clientIn(programs[name], files);
    await terraform.init();
    return terraform;
  }

  test('remote execution is refused, before anything is uploaded or queued', async () => {
    const writes = await startHcp('remote');
    await expect((await initialised()).plan()).rejects.toThrow(REFUSAL);
    expect(writes).toEqual([]);
  });

  test.each([
    ['local', {}],
    ['remote', { TF_FORCE_LOCAL_BACKEND: '1' }],
  ])('each remedy leads to a plan: mode %s with %j', async (mode, env) => {
    await startHcp(mode);
    stubEnvironment(env);
    expect((await (await initialised()).plan()).plan.changes).toMatchObject([{ action: 'create' }]);
  });
});

test("a remote plan's file is refused too", () => {
  const plan = '{"remote_plan_format":1,"run_id":"run-1","hostname":"hcp.invalid"}';
  const directory = writeFiles(scratchDirectory(), { plan });
  expect(() => requireLocalPlan(join(directory, 'plan'), directory)).toThrow(REFUSAL);
});
