import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { basename, dirname, join } from 'node:path';
import { zipSync } from 'fflate';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { ensurePrograms, type ProgramName } from '../../../lab/programs/programs.js';
import { releaseOf, thisPlatform } from '../../../lab/programs/releases.js';
import { scratchDirectory } from '../../support/command.js';

const script = (body: string) => `#!/bin/sh\nPATH=/usr/bin:/bin\n${body}\n`;
const outputOf = (program: string) => execFileSync(program, { encoding: 'utf8' }).trim();
const sha256 = (bytes: Uint8Array | string) => createHash('sha256').update(bytes).digest('hex');

function writeProgram(path: string, body: string): string {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, script(body), { mode: 0o755 });
  return path;
}

/** A machine with nothing installed, whose downloads all go to a local server that has only what `publish` gave it. */
async function bareMachine() {
  const root = scratchDirectory();
  const files = new Map<string, Uint8Array | string>();
  const server = createServer((request, response) => {
    const file = files.get(`https:/${request.url}`);
    response.writeHead(file === undefined ? 404 : 200).end(file);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const local = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  const env: NodeJS.ProcessEnv = { PATH: join(root, 'path'), XDG_CACHE_HOME: join(root, 'cache'), HOME: root };
  const cache = join(root, 'cache/k3s-rescale/programs');
  return {
    root,
    env,
    cache,
    installations: () => readdirSync(cache).filter((entry) => entry.startsWith('install-')),
    ensure: <Name extends ProgramName>(names: Name[], signal?: AbortSignal) =>
      ensurePrograms(names, { env, signal, fetch: (url, init) => fetch(url.replace('https://', local), init) }),
    publish(name: ProgramName, content: Uint8Array | string, checksums: (file: string) => string) {
      const { url, checksumUrl } = releaseOf(name, thisPlatform()!)!;
      files.set(url, content).set(checksumUrl, checksums(basename(url)));
    },
    /** `--prefix` is its fifth argument. */
    addMicromamba: (then = '') =>
      writeProgram(
        join(root, 'path/micromamba'),
        `echo "$@" >>'${root}/calls'; mkdir -p "$5/bin"
         printf '#!/bin/sh\\necho from conda\\n' >"$5/bin/tofu"; chmod +x "$5/bin/tofu"; ${then}`,
      ),
  };
}

function tarOf(path: string, body: string): Buffer {
  const directory = scratchDirectory();
  writeProgram(join(directory, path), body);
  return execFileSync('tar', ['-cz', path], { cwd: directory });
}

describe('finding a program', () => {
  test('prefers the named directory, then the cache, then the PATH', async () => {
    const { root, env, cache, ensure } = await bareMachine();
    const onPath = writeProgram(join(root, 'path/tofu'), 'echo OpenTofu v1.10.2');
    expect(await ensure(['tofu'])).toEqual({ tofu: onPath });
    const cached = writeProgram(join(cache, 'tofu-1.11.5/tofu'), '');
    expect(await ensure(['tofu'])).toEqual({ tofu: cached });
    env.K3S_RESCALE_PROGRAMS = join(root, 'chosen');
    const chosen = writeProgram(join(root, 'chosen/tofu'), '');
    expect(await ensure(['tofu'])).toEqual({ tofu: chosen });
  });

  test('passes over a copy on the PATH that is too old or does not run', async () => {
    const { root, env, ensure } = await bareMachine();
    env.PATH = ['old', 'broken', 'new'].map((name) => join(root, name)).join(':');
    writeProgram(join(root, 'old/kubectl'), 'echo Client Version: v1.27.4');
    writeProgram(join(root, 'broken/kubectl'), 'exit 1');
    const good = writeProgram(join(root, 'new/kubectl'), 'echo Client Version: v1.34.1');
    expect(await ensure(['kubectl'])).toEqual({ kubectl: good });
  });
});

describe('installing with conda', () => {
  test('asks conda-forge alone, and only once', async () => {
    const { root, ensure, addMicromamba } = await bareMachine();
    addMicromamba();
    await ensure(['tofu']);
    expect(outputOf((await ensure(['tofu'])).tofu)).toBe('from conda');
    expect(readFileSync(join(root, 'calls'), 'utf8')).toMatch(
      /^create .* --override-channels -c conda-forge opentofu=1\.11\.5\n$/,
    );
  });

  test('gives working programs to two installers at once', async () => {
    const { root, ensure, addMicromamba } = await bareMachine();
    addMicromamba(`until [ "$(wc -l <'${root}/calls')" -eq 2 ]; do sleep 0.01; done`);
    const both = await Promise.all([ensure(['tofu']), ensure(['tofu'])]);
    expect(both.map(({ tofu }) => outputOf(tofu))).toEqual(['from conda', 'from conda']);
  });

  test('leaves nothing in the cache when it is interrupted', async () => {
    const { root, cache, ensure, addMicromamba } = await bareMachine();
    addMicromamba(`touch '${root}/waiting'; exec sleep 60`);
    const interrupt = new AbortController();
    const installing = ensure(['tofu'], interrupt.signal);
    await vi.waitUntil(() => existsSync(join(root, 'waiting')), 30_000);
    interrupt.abort();
    await expect(installing).rejects.toThrow('aborted');
    expect(readdirSync(cache)).toEqual([]);
  });

  test('clears away what a killed installer left, but not what a finished one did', async () => {
    const { cache, ensure, addMicromamba, installations } = await bareMachine();
    const gone = spawnSync('true').pid;
    writeProgram(join(cache, `install-${gone}-killed/bin/tofu`), 'echo half');
    writeProgram(join(cache, `install-${gone}-done/bin/kube-apiserver`), '');
    mkdirSync(join(cache, 'kube-apiserver-1.34.3'));
    execFileSync('ln', ['-s', `../install-${gone}-done/bin/kube-apiserver`, join(cache, 'kube-apiserver-1.34.3/')]);
    addMicromamba();
    expect(outputOf((await ensure(['tofu'])).tofu)).toBe('from conda');
    expect(installations()).toContain(`install-${gone}-done`);
    expect(installations()).not.toContain(`install-${gone}-killed`);
  });
});

describe("installing from the makers' releases", () => {
  test('takes a zip, a tar archive and a bare program, with each form of checksum', async () => {
    const { ensure, publish } = await bareMachine();
    const zip = zipSync({ LICENSE: Buffer.from(''), tofu: Buffer.from(script('echo zip')) });
    const tar = tarOf('shellcheck-v0.11.0/shellcheck', 'echo tar');
    const bare = script('echo bare');
    publish('tofu', zip, (file) => `${sha256('')}  ${file}.sig\n${sha256(zip)}  ${file}\n`);
    publish('shellcheck', tar, (name) => JSON.stringify({ assets: [{ name, digest: `sha256:${sha256(tar)}` }] }));
    publish('kubectl', bare, () => sha256(bare));
    const programs = await ensure(['tofu', 'shellcheck', 'kubectl']);
    expect(Object.values(programs).map(outputOf)).toEqual(['zip', 'tar', 'bare']);
  });

  test.each([
    ['differs from its checksum', () => sha256('other'), /has the SHA-256 \w+, but its maker publishes/],
    ['has no checksum', () => `${sha256('other')}  another-file`, /has no checksum for kubectl/],
  ])('refuses a download that %s', async (_, checksums, message) => {
    const { cache, ensure, publish } = await bareMachine();
    publish('kubectl', script('echo bare'), checksums);
    await expect(ensure(['kubectl'])).rejects.toThrow(message);
    expect(readdirSync(cache)).toEqual([]);
  });

  test('gives both reasons and a remedy when conda and the download fail', async () => {
    const { ensure, addMicromamba } = await bareMachine();
    addMicromamba('echo nothing provides opentofu >&2; exit 1');
    await expect(ensure(['tofu'])).rejects.toThrow(
      /^Could not install tofu\.\nmicromamba failed: nothing provides opentofu\n.*status 404\.\n.*K3S_RESCALE_PROGRAMS\.$/,
    );
  });
});
