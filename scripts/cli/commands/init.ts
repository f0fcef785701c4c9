import { type Command, Option } from 'commander';
import { parseBackendSettings } from '../../../model/cluster/backend.js';
import * as field from '../../../model/cluster/fields.js';
import { UsageError } from '../../../model/util/errors.js';
import {
  adoptInto,
  createProject,
  type NewProject,
  type ProjectRequest,
} from '../../../runbooks/library/create-project.js';
import { confirm } from '../confirm.js';
import { collect } from '../options.js';
import { describeAdoption, describeFiles, stepsToAdopt, stepsToDeploy, stepsToShare } from '../output/new-project.js';
import { type Format, formatOption, printJson, printProgress, printResult } from '../output/print.js';
import { widthOf, wrap } from '../output/wrap.js';
import { settingsFor } from '../settings.js';

interface InitOptions {
  readonly dir: string;
  readonly name?: string;
  readonly location: field.Location;
  readonly allowFrom?: string[];
  readonly backend?: string;
  readonly backendConfig?: string[];
  readonly github?: boolean;
  readonly import?: boolean;
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly terraform?: string;
  readonly yes?: boolean;
  readonly format: Format;
}

const EXAMPLES = `
Examples:
  k3s-rescale init --dir prod --allow-from 203.0.113.7   a project for a new cluster
  k3s-rescale init --dir prod --import                   one that adopts the running cluster of your kube context
  k3s-rescale init --github --backend s3 --backend-config bucket=state --backend-config key=prod
                                                         one for a team, with workflows and a remote state

With --import, the ssh and kubernetes sections of a rescale.yaml in the working directory are copied.
The command changes nothing at Hetzner, and overwrites no file.`;

export function define(command: Command): void {
  const location = new Option('--location <location>', 'where a new cluster runs');
  const allowFrom = new Option('--allow-from <cidr>', 'who may reach SSH and the API (default: everyone); repeatable');
  command
    .option('--dir <directory>', 'where to write the project', '.')
    .option('--name <name>', "the cluster's name (default: prod, or what the adopted servers' names start with)")
    .addOption(location.choices(field.location.options).default('nbg1').conflicts('import'))
    .addOption(allowFrom.argParser(collect).conflicts('import'))
    .option('--backend <type>', 'keep the state in this Terraform backend, such as s3 (default: a local file)')
    .option('--backend-config <key=value>', 'a setting of that backend, but no credential; repeatable', collect)
    .option('--github', 'add the GitHub workflows: plan gate, apply on merge, and drift')
    .option('--terraform <program>', 'terraform or tofu, for the workflows and for the plan of an import')
    .option('--import', 'adopt the servers that are nodes of the cluster; needs HCLOUD_TOKEN')
    .option('--kubeconfig <file>', 'with --import: the kubeconfig')
    .option('--context <name>', 'with --import: the kube context')
    .option('-y, --yes', 'with --import: do not ask')
    .addOption(formatOption())
    .addHelpText('after', EXAMPLES)
    .action(init);
}

async function init(options: InitOptions): Promise<void> {
  const { dir: directory, name, backend: type, backendConfig, github, terraform } = options;
  if (!options.import && (options.kubeconfig ?? options.context) !== undefined) {
    throw new UsageError(
      '--kubeconfig and --context are for adopting a running cluster. Add --import, or leave them out.',
    );
  }
  if (backendConfig && type === undefined)
    throw new UsageError('--backend-config needs --backend, such as --backend s3.');
  const backend = type === undefined ? undefined : { type, settings: parseBackendSettings(backendConfig ?? []) };
  const request = { directory, name, backend, github, terraform };
  if (options.import) return adopt(request, options);
  const project = await createProject({ ...request, location: options.location, allowFrom: options.allowFrom });
  print(project, stepsToDeploy(project.name, project.terraform), options);
}

async function adopt(request: ProjectRequest, options: InitOptions): Promise<void> {
  const project = await adoptInto(request, {
    // In the old project's directory, this reaches the cluster with that project's settings.
    settings: settingsFor({ ...options, dir: '.', ssh: true }),
    onNotice: printProgress,
    async confirm(question, adoption) {
      printProgress(`\n${describeAdoption(adoption)}\n`);
      await confirm(question, options);
    },
  });
  print(project, stepsToAdopt(project.name, project.terraform), options);
}

function print(project: NewProject, steps: string, { format }: InitOptions): void {
  if (format === 'json') printJson(project);
  else printResult([describeFiles(project.directory, project), steps, stepsToShare(project)].join('\n\n'));
  for (const warning of project.warnings) printProgress(wrap(`\nwarning: ${warning}`, widthOf(process.stderr)));
}
