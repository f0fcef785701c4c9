import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const PACKAGE_DIRECTORY = /^\/.*\/node_modules\/(?:@[^/]+\/)?[^/]+/;
const LEGAL_FILE = /^(licen[cs]e|notice|copying|copyrightnotice)/i;

/** The licence of each package that one of these bundled modules comes from. It throws if a package has none. */
export function licencesOf(modules: readonly string[]): string {
  const directories = new Set(modules.flatMap((path) => PACKAGE_DIRECTORY.exec(path) ?? []));
  const sections = [...new Set([...directories].map(sectionFor))].sort();
  return ['The files in this directory include code of the following packages.', ...sections].join('\n\n');
}

function sectionFor(directory: string): string {
  const read = (file: string): string => readFileSync(join(directory, file), 'utf8').trim();
  const { name, version } = JSON.parse(read('package.json')) as { name: string; version: string };
  const files = readdirSync(directory).filter((file) => LEGAL_FILE.test(file));
  if (files.length === 0) throw new Error(`${name} has no licence file, so it cannot be bundled.`);
  return [`===== ${name} ${version} =====`, ...files.map(read)].join('\n\n');
}
