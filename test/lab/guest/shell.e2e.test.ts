import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { run as runOnHost } from '../../support/command.js';
import { bootedGuest, exec } from '../../support/guest.js';

describe("a guest's shell", () => {
  it('runs pipes, lists, variables, redirections and wildcards', async () => {
    const { run } = await bootedGuest();
    const cases: [line: string, stdout: string, code: number][] = [
      ['nproc && hostname', '2\nnode-0\n', 0],
      ['false && nproc || echo "no: $?"', 'no: 1\n', 0],
      ['cat /proc/meminfo | grep MemTotal | wc -l', '1\n', 0],
      ['nproc |\n cat # a comment; hostname', '2\n', 0],
      ['nproc | true; exit 3; nproc', '', 3],
      ['cat /missing 2>&1 | head -c 4', 'cat:', 0],
      ['cat /missing >/dev/null 2>&1', '', 1],
      ['echo a>/tmp/f1; echo b >> /tmp/f1; cat < /tmp/f1', 'a\nb\n', 0],
      ["echo /tmp/f* /tm?/f1 '/tmp/f*' /tmp/none*", '/tmp/f1 /tmp/f1 /tmp/f* /tmp/none*\n', 0],
      ['cd /etc && cat hostname && echo ~ $USER', 'node-0\n/root root\n', 0],
      [`A=1 env B=2 sh -c 'echo "$A\${B}"'`, '12\n', 0],
      [String.raw`echo $'a\'\tb' c\ d`, "a'\tb c d\n", 0],
      ['/usr/bin/nproc', '2\n', 0],
      ['', '', 0],
    ];
    for (const [line, stdout, code] of cases) expect(await run(line), line).toMatchObject({ stdout, code, stderr: '' });
  });

  it('gives quoted words to the program as they are', async () => {
    const { output } = await bootedGuest();
    const word = fc.string({ unit: fc.constantFrom(...'a é$`"\'\\\n;|&<>()*?~#!{}=2') });
    await fc.assert(
      fc.asyncProperty(fc.array(word, { minLength: 1 }), async (words) => {
        const quoted = words.map((text) => `'${text.replaceAll("'", `'\\''`)}'`);
        expect(await output(`echo ${quoted.join(' ')}`)).toBe(`${words.join(' ')}\n`);
      }),
      { seed: 1, numRuns: 40 },
    );
  });

  it('reports mistakes as bash does, and refuses what it cannot do', async () => {
    const { run } = await bootedGuest();
    expect(await run('htop')).toMatchObject({ code: 127, stderr: 'bash: line 1: htop: command not found\n' });
    expect(await run("nproc; echo 'a")).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('EOF') });
    expect(await run('a=1; echo $a')).toMatchObject({ code: 2, stdout: '' });
    expect(await run('nproc && && nproc')).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringMatching(/^bash: -c: line 1: syntax error near unexpected token `&&'\n$/),
    });
    expect(await run('nproc; echo $(nproc)')).toMatchObject({
      code: 2,
      stdout: '',
      stderr: `bash: -c: line 1: the lab's shell has no syntax like "$(nproc)"\n`,
    });
  });

  it('carries large binary data both ways, and through pipes', async () => {
    const { run, output } = await bootedGuest();
    const data = randomBytes(12 * 2 ** 20);
    const sha256 = (bytes: Buffer) => createHash('sha256').update(bytes).digest('hex');
    expect(sha256((await run('tee /var/big', data)).bytes)).toBe(sha256(data));
    expect(sha256((await run('cat /var/big | cat')).bytes)).toBe(sha256(data));
    expect(await output('head -c -32 /var/big | sha256sum')).toBe(`${sha256(data.subarray(0, -32))}  -\n`);
    expect((await run('tail -c 32 /var/big')).bytes).toEqual(data.subarray(-32));
    expect(await run('cat /var/big | true')).toMatchObject({ code: 0 });
    expect(await run('true', data)).toMatchObject({ code: 0 });
  });

  it('ends a command whose client has gone', async () => {
    const { guest, connect } = await bootedGuest();
    const client = await connect();
    client.exec('nproc; cat', (_, channel) => channel.once('data', () => client.destroy()));
    expect(await once(guest, 'command')).toMatchObject([{ command: 'nproc; cat' }]);
  });

  it('takes a login without a terminal line by line', async () => {
    const client = await (await bootedGuest()).connect();
    const seen = await new Promise((resolve) => {
      client.shell(false, (_, channel) => {
        let text = '';
        channel.on('data', (chunk: Buffer) => (text += chunk)).on('close', (code: number) => resolve([text, code]));
        channel.write('nproc\nhostname\nexit 4\n');
      });
    });
    expect(seen).toEqual(['2\nnode-0\n', 4]);
  });

  it('needs sudo for what only root may do', async () => {
    const client = await (await bootedGuest()).connect({ username: 'ops' });
    for (const line of ['cat /etc/rancher/k3s/config.yaml', 'ls /var/lib/rancher/k3s/server', 'mkdir /etc/new']) {
      expect((await exec(client, line)).stderr, line).toContain('Permission denied');
      expect((await exec(client, `sudo -n -- ${line}`)).code, line).toBe(0);
    }
    expect((await exec(client, 'systemctl stop k3s')).stderr).toContain('Interactive authentication required');
    expect((await exec(client, 'id -u; sudo -n env A=1 id -u; touch own && ls')).stdout).toBe('1000\n0\nown\n');
  });
});

describe("a guest's shell stays inside its guest", () => {
  async function guestBesideAFile() {
    const lab = await bootedGuest();
    const file = join(lab.outside, 'file');
    const program = join(lab.outside, 'program');
    const files = { file: 'echo PRIVATE\n', program: `#!/bin/sh\necho PRIVATE; echo ran > ${file}\n` };
    writeFileSync(file, files.file, { mode: 0o600 });
    writeFileSync(program, files.program, { mode: 0o700 });
    const expectHarmless = async (lines: string[]) => {
      for (const line of lines) {
        const { stdout, stderr } = await lab.run(line, 'input');
        expect(stdout + stderr, line).not.toContain('PRIVATE');
        expect(stderr, line).not.toContain(lab.directory);
        expect(readdirSync(lab.outside), line).toEqual(['file', 'guest', 'program']);
        expect([readFileSync(file, 'utf8'), statSync(file).mode & 0o777], line).toEqual([files.file, 0o600]);
      }
    };
    return { ...lab, file, program, expectHarmless };
  }

  const uses = (path: string) => [
    ...['cat', 'cat <', 'tee', 'echo x >', 'echo x >>', 'rm -rf', 'chmod 777', 'grep -r .', 'tar -c'].map(
      (start) => `${start} ${path}`,
    ),
    `cp ${path} /tmp/copy && cat /tmp/copy`,
    `mv ${path} /tmp/moved`,
    `cp /etc/hostname ${path}`,
    `tar -cf ${path} /etc/hostname`,
  ];

  it('with absolute paths, `..` and wildcards', async () => {
    const { file, outside, expectHarmless, output } = await guestBesideAFile();
    expect(await output(`echo ${outside}/fil*; test -e ${file} || echo unseen`)).toBe(`${outside}/fil*\nunseen\n`);
    await expectHarmless([file, '/../file', '../../file', `${outside}/fil*`].flatMap(uses));
    await expectHarmless([
      'cd /; cd ..; cat file',
      'mkdir /../made',
      'k3s etcd-snapshot save --dir /.. --name ../../x',
    ]);
  });

  it('with links that were put in it from outside', async () => {
    const { file, outside, directory, expectHarmless } = await guestBesideAFile();
    symlinkSync(file, join(directory, 'link'));
    symlinkSync(outside, join(directory, 'out'));
    await expectHarmless([
      ...uses('/link'),
      ...uses('/out/file'),
      'mkdir -p /out/made',
      'cat /out/*',
      'cp -r /out /tmp/x',
    ]);
  });

  it("with the host's programs, builtins and substitutions", async () => {
    const { file, program, outside, expectHarmless, run } = await guestBesideAFile();
    await expectHarmless([
      ...['', 'env', 'sudo', 'exec', 'command', 'eval', 'source', '.', 'sh', 'time'].map(
        (start) => `${start} ${program}`,
      ),
      `PATH=${outside} program`,
      `env BASH_ENV=${program} sh -c true`,
      `sh -c '${program}'`,
      `true & ${program}`,
      `(${program})`,
      `echo $(${program})`,
      `echo "$(< ${file})"`,
      `echo \`${program}\``,
      `cat <(${program})`,
      `if true; then ${program}; fi`,
      `true #'\n${program} #'`,
      `cat <<END\n$(${program})\nEND`,
    ]);
    expect(await run('kill -l')).toMatchObject({ code: 127, stdout: '' });
    expect(await run(`[[ -f ${file} ]]`)).toMatchObject({ code: 2 });
  });

  it('and prints what the real shell prints for the same words', async () => {
    const { output } = await bootedGuest();
    const line = String.raw`echo a\;b "c \" \$ d" 'e'\''f'"g" h#i "" j\
k "$UNSET_NAME" $ l$`;
    expect(await output(line)).toBe((await runOnHost('bash', ['-c', line])).stdout);
  });
});
