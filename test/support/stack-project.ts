import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { startCloud } from '../../lab/cloud/cloud.js';
import { Faults } from '../../lab/faults.js';
import { ensurePrograms } from '../../lab/programs/programs.js';
import { startProvider } from '../../lab/provider/provider.js';
import { type Result, ROOT, run } from './command.js';

const TOKEN = 't'.repeat(64);
export const SSH_KEY = 'ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB';

export function succeeded(result: Result): Result {
  if (result.code !== 0) throw new Error(`exit ${result.code}:\n${result.output}`);
  return result;
}

/** A directory for our stack, with real OpenTofu on the lab's cloud and provider. Nothing runs on its servers. */
export async function startStackProject() {
  const { tofu: program } = await ensurePrograms(['tofu']);
  const cloud = await startCloud({ token: TOKEN, faults: new Faults(), pace: 0.1 });
  const provider = await startProvider({ endpoint: cloud.endpoint, token: TOKEN });
  const directory = mkdtempSync(join(tmpdir(), 'rescale-stack-'));
  writeFileSync(join(directory, 'empty.tfrc'), '');
  const env = {
    PATH: dirname(program) + delimiter + process.env.PATH,
    HCLOUD_ENDPOINT: cloud.endpoint,
    HCLOUD_TOKEN: TOKEN,
    TERRAFORM_BINARY_NAME: 'tofu',
    TF_CLI_CONFIG_FILE: join(directory, 'empty.tfrc'),
    TF_REATTACH_PROVIDERS: provider.reattach,
    TF_VAR_k3s_token: 'join: "me"',
    TF_VAR_hcloud_token: TOKEN,
    TF_VAR_ssh_public_key: SSH_KEY,
  };
  const tofu = (...args: string[]) =>
    run(program, [...args.slice(0, 1), '-no-color', ...args.slice(1)], {
      cwd: join(directory, 'cdktf.out/stacks/prod'),
      env,
    });
  const synth = async (yaml: string) => {
    writeFileSync(join(directory, 'cluster.yaml'), yaml);
    succeeded(await run(process.execPath, [join(ROOT, 'dist/main.js')], { cwd: directory }));
  };
  return {
    cloud,
    directory,
    env,
    tofu,
    synth,
    machine: (name: string) => cloud.machines().find(({ identity }) => identity.name === name)!,
    async deploy(yaml: string) {
      await synth(yaml);
      succeeded(await tofu('init'));
      succeeded(await tofu('apply', '-auto-approve'));
    },
    /** Each planned change as `ACTIONS ADDRESS`. The plan is saved as `tfplan`. */
    async plan(yaml: string, ...args: string[]): Promise<string[]> {
      await synth(yaml);
      succeeded(await tofu('plan', '-out=tfplan', ...args));
      const { resource_changes: changes } = JSON.parse(succeeded(await tofu('show', '-json', 'tfplan')).stdout);
      return (changes as { address: string; change: { actions: string[] } }[])
        .map(({ address, change }) => `${change.actions.join('+')} ${address}`)
        .filter((line) => !/^(no-op|read) /.test(line));
    },
    async close() {
      await provider.close();
      await cloud.close();
      rmSync(directory, { recursive: true, force: true });
    },
  };
}

export type StackProject = Awaited<ReturnType<typeof startStackProject>>;
