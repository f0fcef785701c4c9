import { existsSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { messageOf, UsageError } from '../../model/util/errors.js';
import { type Settings, SETTINGS_FILE, settingsSchema } from '../../model/settings/settings.js';
import { checkYamlSize } from '../../model/yaml/limits.js';
import { parseYamlFile } from '../../model/yaml/parse.js';

/** A project's rescale.yaml with its paths made absolute, or the defaults if it has none. */
export function readSettings(directory: string): Settings {
  if (!existsSync(directory)) throw new UsageError(`There is no directory ${directory}. Check --dir.`);
  const file = join(directory, SETTINGS_FILE);
  const settings = existsSync(file) ? parseYamlFile(readBytes(file), file, settingsSchema) : settingsSchema.parse({});
  const { terraform, kubernetes, ssh } = settings;
  const path = (text: string | undefined): string | undefined => text && absolutePath(text, directory);
  return {
    ...settings,
    terraform: {
      ...terraform,
      dir: path(terraform.dir),
      binary: terraform.binary && programPath(terraform.binary, directory),
      varFiles: terraform.varFiles.map((varFile) => absolutePath(varFile, directory)),
    },
    kubernetes: { ...kubernetes, kubeconfig: path(kubernetes.kubeconfig) },
    ssh: {
      ...ssh,
      identityFile: path(ssh.identityFile),
      knownHostsFile: path(ssh.knownHostsFile),
      configFile: path(ssh.configFile),
    },
  };
}

export function absolutePath(path: string, base = '.'): string {
  return path.startsWith('~/') ? join(homedir(), path.slice(2)) : resolve(base, path);
}

/** A bare name is left for PATH to find. */
export function programPath(program: string, base = '.'): string {
  return program.includes('/') ? absolutePath(program, base) : program;
}

function readBytes(file: string): Buffer {
  checkYamlSize(statSync(file).size, file);
  try {
    return readFileSync(file);
  } catch (error) {
    throw new UsageError(`Cannot read ${file}: ${messageOf(error)}.`);
  }
}
