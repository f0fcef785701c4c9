import { type Command, Option } from 'commander';
import { Hetzner } from '../../../clients/hetzner/hetzner.js';
import { findCredentials, providerEnvironment, tokenNotice } from '../../../clients/hetzner/token.js';
import { Kubectl } from '../../../clients/kubernetes/kubectl.js';
import { requireRoom, writeProject } from '../../../clients/project/new-project.js';
import { isTerragrunt } from '../../../clients/terraform/terragrunt.js';
import { chooseProgram } from '../../../clients/terraform/working-directory.js';
import * as field from '../../../model/cluster/fields.js';
import { clusterNodes } from '../../../model/cluster/nodes.js';
import { accessFiles, newCluster } from '../../../model/cluster/starter.js';
import { UsageError } from '../../../model/util/errors.js';
import { describeRunningCluster, proveAdoption } from '../../../runbooks/queries/adopt.js';
import { confirm } from '../confirm.js';
import { describeAdoption, describeFiles, stepsToAdopt, stepsToDeploy } from '../output/new-project.js';
import { type Format, formatOption, printJson, printProgress, printResult } from '../output/print.js';
import { settingsFor } from '../settings.js';

interface InitOptions {
  readonly dir: string;
  readonly name?: string;
  readonly location: field.Location;
  readonly import?: boolean;
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly terraform?: string;
  readonly yes?: boolean;
  readonly format: Format;
}

const EXAMPLES = `
Examples:
  k3s-rescale init --dir prod --location hel1    a project for a new cluster
  k3s-rescale init --dir prod --import           one that adopts the running cluster of your kube context

With --import, the ssh and kubernetes sections of a rescale.yaml in the working directory carry over.
Neither changes anything at Hetzner, and neither overwrites a file.`;

export function define(command: Command): void {
  const location = new Option('--location <location>', 'where a new cluster runs');
  command
    .option('--dir <directory>', 'where to write the project', '.')
    .option('--name <name>', "the cluster's name (default: prod, or what the adopted servers' names start with)")
    .addOption(location.choices(field.location.options).default('nbg1').conflicts('import'))
    .option('--import', 'adopt the servers that are nodes of the cluster; needs HCLOUD_TOKEN')
    .option('--kubeconfig <file>', 'with --import: the kubeconfig')
    .option('--context <name>', 'with --import: the kube context')
    .option('--terraform <program>', 'with --import: what plans the adoption (default: terraform or tofu)')
    .option('-y, --yes', 'with --import: do not ask')
    .addOption(formatOption())
    .addHelpText('after', EXAMPLES)
    .action(init);
}

async function init(options: InitOptions): Promise<void> {
  const [mistake] = field.name.optional().safeParse(options.name).error?.issues ?? [];
  if (mistake) throw new UsageError(`--name ${mistake.message}`);
  if (!options.import && (options.kubeconfig ?? options.context) !== undefined) {
    throw new UsageError(
      '--kubeconfig and --context are for adopting a running cluster. Add --import, or leave them out.',
    );
  }
  requireRoom(options.dir);
  await (options.import ? adopt(options) : start(options));
}

async function start({ dir, name = 'prod', location, format }: InitOptions): Promise<void> {
  const files = await writeProject(dir, newCluster(name, location));
  if (format === 'json') printJson({ directory: dir, name, ...files });
  else printResult(`${describeFiles(dir, files)}\n\n${stepsToDeploy(name)}`);
}

async function adopt(options: InitOptions): Promise<void> {
  const { dir, format } = options;
  // Run in the old project, this reaches the cluster as that does.
  const settings = settingsFor({ ...options, dir: '.', ssh: true });
  const { binary } = settings.terraform;
  // The new project is no unit of Terragrunt's.
  const program = binary === undefined || isTerragrunt(binary) ? chooseProgram('.') : binary;
  const credentials = findCredentials();
  const notice = tokenNotice(credentials);
  if (notice) printProgress(notice);
  const adoption = await describeRunningCluster(
    new Hetzner({ credentials }),
    new Kubectl(settings.kubernetes),
    options.name,
  );
  const { config, clusterText, leftAlone } = adoption;
  printProgress(`Planning the adoption with ${program}. This only reads.`);
  await proveAdoption(adoption, program, providerEnvironment(credentials));
  printProgress(`\n${describeAdoption(adoption)}\n`);

  await confirm(`Write this project in ${dir}?`, options);
  const files = await writeProject(dir, clusterText, accessFiles(settings));
  const servers = clusterNodes(config);
  if (format === 'json') printJson({ directory: dir, name: config.name, ...files, servers, leftAlone });
  else printResult(`${describeFiles(dir, files)}\n\n${stepsToAdopt(config.name, program)}`);
}
