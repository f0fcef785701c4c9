// Generates CDKTF's hcloud bindings from the committed schema, with no network and no Terraform.
// This is JavaScript because it has to run before anything is compiled.
import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { env } from 'node:process';

const ROOT = join(import.meta.dirname, '../..');
const SOURCES = join(ROOT, '.gen');
const OUTPUT = join(ROOT, 'dist/gen');
const STAMP = join(OUTPUT, '.inputs');

const schema = readFileSync(join(ROOT, 'stacks/provider-schema.json'), 'utf8');
const generator = readFileSync(join(ROOT, 'node_modules/@cdktf/provider-generator/package.json'));
const inputs = createHash('sha256')
  .update(schema)
  .update(generator)
  .update(readFileSync(import.meta.filename));
const digest = inputs.digest('hex');

if (!existsSync(STAMP) || readFileSync(STAMP, 'utf8') !== digest) {
  for (const directory of [SOURCES, OUTPUT]) rmSync(directory, { recursive: true, force: true });
  await compile(await generate());
  writeFileSync(STAMP, digest);
}

async function generate() {
  // On import the generator asks Terraform for a version that it does not need, and reports a failure to HashiCorp.
  env.CHECKPOINT_DISABLE = '1';
  env.TERRAFORM_BINARY_NAME = join(SOURCES, 'no-terraform');
  const { CodeMaker } = await import('codemaker');
  // The package's main entry needs jsii-pacmak, which it does not declare.
  const { TerraformProviderGenerator } =
    await import('@cdktf/provider-generator/lib/get/generator/provider-generator.js');
  const code = new CodeMaker();
  const provider = { name: 'hcloud', source: 'hetznercloud/hcloud', version: '~> 1.68' };
  new TerraformProviderGenerator(code, JSON.parse(schema)).generate(provider);
  await code.save(SOURCES);

  // Each resource has a directory. The index files beside those directories are not valid ESM.
  const directory = join(SOURCES, 'providers/hcloud');
  return readdirSync(directory, { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map((entry) => join(directory, entry.name, 'index.ts'));
}

/** The bindings are compiled separately, because generated code does not meet the project's compiler settings. */
async function compile(files) {
  const { default: ts } = await import('typescript');
  const { emitSkipped } = ts
    .createProgram(files, {
      target: ts.ScriptTarget.ES2022,
      module: ts.ModuleKind.NodeNext,
      strict: true,
      declaration: true,
      noCheck: true,
      types: [],
      rootDir: SOURCES,
      outDir: OUTPUT,
    })
    .emit();
  if (emitSkipped) throw new Error(`The bindings in ${SOURCES} did not compile.`);
}
