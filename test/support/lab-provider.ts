import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { ensurePrograms } from '../../lab/programs/programs.js';
import { startProvider } from '../../lab/provider/provider.js';
import { scratchDirectory, start } from './command.js';
import { testCloud, TOKEN, type Json } from './lab-cloud.js';

export interface Setting {
  binary?: 'tofu' | 'terraform';
  /** The real provider's binary, to use in place of the stand-in. */
  realProvider?: string;
  pace?: number;
}

const PREAMBLE = {
  terraform: { required_providers: { hcloud: { source: 'hetznercloud/hcloud' } } },
  provider: { hcloud: { poll_function: 'constant', poll_interval: '20ms' } },
};

/** An empty Terraform directory that works against a cloud of its own, for the length of the current test. */
export async function testDirectory({ binary = 'tofu', realProvider, pace }: Setting = {}) {
  const program = (await ensurePrograms([binary]))[binary];
  const lab = await testCloud({ pace });
  const provider = await startProvider({ endpoint: lab.cloud.endpoint, token: TOKEN });
  onTestFinished(() => provider.close());

  const cwd = scratchDirectory();
  const write = (name: string, content: string) => writeFileSync(join(cwd, name), content);
  // With only an empty mirror to install from, no provider can be downloaded.
  const override = realProvider ? `dev_overrides { "hetznercloud/hcloud" = "${dirname(realProvider)}" }` : '';
  write('cli.tfrc', `provider_installation {\n${override}\nfilesystem_mirror { path = "${scratchDirectory()}" }\n}\n`);
  write('preamble.tf.json', JSON.stringify(PREAMBLE));
  const env = {
    TF_CLI_CONFIG_FILE: join(cwd, 'cli.tfrc'),
    TF_REATTACH_PROVIDERS: realProvider ? undefined : provider.reattach,
    TF_CLI_ARGS: '-no-color',
    HCLOUD_ENDPOINT: lab.cloud.endpoint,
    HCLOUD_TOKEN: TOKEN,
  };

  const begin = (...args: string[]) => start(program, args, { cwd, env });
  const attempt = (...args: string[]) => begin(...args).finished;
  async function succeed(...args: string[]): Promise<string> {
    const { code, stdout, output } = await attempt(...args);
    expect(code, output).toBe(0);
    return stdout;
  }
  return {
    ...lab,
    cwd,
    program,
    env,
    write,
    begin,
    attempt,
    succeed,
    apply: (...args: string[]) => succeed('apply', '-auto-approve', ...args),
    async plan(...args: string[]): Promise<Json> {
      await succeed('plan', '-out=saved', ...args);
      return JSON.parse(await succeed('show', '-json', 'saved'));
    },
  };
}
