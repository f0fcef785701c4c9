import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { Terraform, type TerraformOptions } from '../../clients/terraform/terraform.js';
import { scratchDirectory } from './command.js';

export type Files = Record<string, string>;

/** Its apply writes the value of `var.secret`, which may be ephemeral, to the file that `var.proof` names. */
export const WRITES_SECRET = `
variable "proof" {}
resource "terraform_data" "it" {
  provisioner "local-exec" {
    command     = "printf %s \\"$SECRET\\" > \\"$PROOF\\""
    environment = { SECRET = var.secret, PROOF = var.proof }
  }
}
`;

export function writeFiles(directory: string, files: Files): string {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), text);
  }
  return directory;
}

/** For the length of the current test. */
export function stubEnvironment(env: Record<string, string | undefined>): void {
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

/** Our client in a directory with these files, or in `options.directory` within that, for the length of the current test. */
export function clientIn(program: string, files: Files, options: Partial<TerraformOptions> = {}) {
  const root = writeFiles(scratchDirectory(), files);
  const directory = join(root, options.directory ?? '');
  const commands: string[] = [];
  const onCommand = (argv: readonly string[]) => commands.push(argv.join(' '));
  const terraform = new Terraform({ ...options, program, directory, onCommand });
  onTestFinished(() => terraform.removePlanFiles());
  stubEnvironment({ TF_VAR_proof: join(root, 'proof') });
  return {
    ...{ terraform, root, directory, commands },
    /** Plans and applies `WRITES_SECRET` as a node's turn would, and gives the value that the apply had. */
    async secretAtApply(): Promise<string> {
      await terraform.applySavedPlan(await terraform.plan({ target: 'terraform_data.it', serverId: 1 }));
      await terraform.stateServers();
      return readFileSync(join(root, 'proof'), 'utf8');
    },
  };
}
