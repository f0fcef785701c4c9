import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { run as runOnHost } from '../../support/command.js';
import { bootedGuest } from '../../support/guest.js';

const SET_UP = 'mkdir -p d/e && tee d/a d/e/b >/dev/null && chmod 755 d d/e && chmod 644 d/a d/e/b';
const TEXT = 'one\ntwo (2)\nThree\nlast';

describe("a guest's programs", () => {
  it.runIf(process.platform === 'linux')('print and exit as the GNU ones do', async () => {
    const { run, outside } = await bootedGuest();
    const cwd = join(outside, 'real');
    mkdirSync(cwd);
    const lines = [
      SET_UP,
      ...[
        'cat d/a missing d',
        'head -2 d/a',
        'head -n -1 d/a',
        'head -c 5 d/a d/e/b',
        'tail -n 2 d/a',
        'tail -n +2 d/a',
      ],
      ...['tail -c 0 d/a', 'tail missing', 'wc -l d/a', 'sha256sum d/a missing', 'grep -c t d/a', 'grep -i ^t d/a'],
      ...['grep "(2)" d/a', 'grep -Eo "o(n|x)e|last" d/a', 'grep -v o d/a d/e/b', 'grep -q none d/a', 'grep a missing'],
      ...['cmp -s d/a d/e/b', 'echo x | cmp -s d/a -', 'cmp d/a missing'],
      ...['grep -rl one d/e', 'ls d', 'ls -1 missing', 'ls -a d/e', 'stat -c "%n %s %a %A %F" d/a', 'du -sb d/a'],
      ...['find d -name "b*" -type f', 'find d/e -mindepth 1 -maxdepth 1 -printf "%f %s\\n"', 'find missing'],
      ...['test -d d', 'test -f d', 'test ! -e missing', '[ -s d/a ]', 'test a = b', 'mkdir d', 'mkdir x/y'],
      ...['mkdir -p -m 700 x/y && stat -c %a x/y', 'chmod go-r,u+x d/a && stat -c %a d/a', 'chmod 600 missing'],
      ...[
        'cp d x',
        'cp -a d x && stat -c %a x/d/a',
        'cp missing x',
        'cp d/a c && mv c x && mv -f x/c x/y/c2 && ls x/y',
      ],
      ...[
        'mv missing x',
        'mv -T x/y d',
        'rm x',
        'rm missing',
        'rm -f missing',
        'rm -rf -- x && ls',
        'sync d/a',
        'tee x/y',
      ],
    ];
    for (const line of lines) {
      const { code, stdout, stderr } = await runOnHost('bash', ['--norc', '-c', line], {
        cwd,
        input: TEXT,
        env: { LC_ALL: 'C' },
      });
      const ours = await run(line, TEXT);
      expect
        .soft([ours.code, ours.stdout, ours.stderr.replace(/.*: /g, '')], line)
        .toEqual([code, stdout, stderr.replace(/.*: /g, '')]);
    }
  });

  it('make archives that a real tar unpacks', async () => {
    const { run, output, outside } = await bootedGuest();
    const long = 'n'.repeat(120);
    await output(`${SET_UP} && cp d/a d/${long}`, TEXT);
    for (const line of ['tar -c -C /root d', 'tar czf /tmp/d.tgz d && cat /tmp/d.tgz']) {
      writeFileSync(join(outside, 'archive'), (await run(line)).bytes);
      expect(await runOnHost('tar', ['-xf', 'archive'], { cwd: outside })).toMatchObject({ code: 0, stderr: '' });
      expect(['e/b', long].map((name) => readFileSync(join(outside, 'd', name), 'utf8'))).toEqual([TEXT, TEXT]);
    }
  });

  it('describe the machine', async () => {
    const { output } = await bootedGuest();
    expect(await output('head -1 /proc/meminfo; uname -m; grep ^ID= /etc/os-release')).toBe(
      'MemTotal:        3907112 kB\naarch64\nID=ubuntu\n',
    );
    expect(await output('free -m')).toMatch(/^ {15}total {8}used.*\nMem: {12}3815 /);
    expect(JSON.parse(await output('ip -j link')).map(({ ifname }: { ifname: string }) => ifname)).toEqual([
      'lo',
      'eth0',
      'enp7s0',
    ]);
    expect(await output('free -h')).toMatch(/Mem: +3\.7Gi .* 315Mi /);
    expect(await output('ip a')).toContain('inet 203.0.113.7/32 scope global eth0');
  });
});
