import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { draftEdit } from '../../../model/hcl/draft.js';
import { literal } from '../../../model/hcl/edit.js';
import { expandPool } from '../../../model/hcl/kube-hetzner.js';
import { Modules } from '../../../model/hcl/modules.js';
import { ROOT } from '../../support/command.js';
import { goalsFor, problemIn, writeFiles } from '../../support/hcl.js';

const VERSION_2 = 'variable "enable_longhorn" {}\n';
const VERSION_3 = `${VERSION_2}variable "global_kubelet_args" {}\n`;

interface Case {
  /** More lines of the pool. */
  pool?: string[];
  inputs?: string;
  list?: 'agents' | 'control_planes';
  count?: number;
}

const addressOf = (key: number, list = 'agents') => `module.k.module.${list}["0-${key}-big-pool"].hcloud_server.server`;

/** The lab's module, with the inputs that tell a version. */
function project({ pool = [], inputs = '', list = 'agents', count = 2 }: Case): string {
  const lines = ['name        = "big-pool"', 'server_type = "cax11"', ...pool, `count       = ${count}`];
  const [own, other] = list === 'agents' ? ['agent', 'control_plane'] : ['control_plane', 'agent'];
  const directory = writeFiles({
    'kube.tf': `module "k" {\n  source = "./k"\n  ${other}_nodepools = []\n  ${own}_nodepools = [\n    {\n${lines.map((line) => `      ${line}\n`).join('')}    },\n  ]\n}\n`,
    'k/version.tf': inputs,
  });
  cpSync(join(ROOT, 'lab/layouts/kube-hetzner'), join(directory, 'k'), { recursive: true });
  return directory;
}

async function expansion(setting: Case) {
  const { sources, variables } = await problemIn(project(setting), []);
  return expandPool(new Modules(sources, variables), addressOf(0, setting.list));
}

async function draft(setting: Case, ...types: string[]) {
  const goals = goalsFor(Object.fromEntries(types.map((type, key) => [addressOf(key, setting.list), type])));
  return draftEdit(await problemIn(project(setting), goals))!;
}

test('one node gets a map that keeps names, and repeats what its defaults would override and nothing else', async () => {
  const pool = ['kubelet_args = data.x.y.arguments', 'selinux = false', 'swap_size = null', 'extra_runcmd = ["x"]'];
  const { rewrites } = await draft({ pool }, 'cax11>cax21', 'cax11');
  expect(rewrites[0]!.text).toContain(`extra_runcmd = ["x"]
      nodes = {
        "0" = {
          append_index_to_node_name = false
          kubelet_args              = data.x.y.arguments
          selinux                   = false
          server_type               = "cax21"
        }
        "1" = {
          append_index_to_node_name = false
          kubelet_args              = data.x.y.arguments
          selinux                   = false
        }
      }
    },`);
});

test('a whole pool keeps its count', async () => {
  const { file, text } = (await draft({}, 'cax11>cax21', 'cax11>cax21')).rewrites[0]!;
  expect(text).toBe(file.text.replace('cax11', 'cax21'));
});

test('on 2.x each node repeats the Longhorn path and the placement group', async () => {
  const { text } = (await expansion({ inputs: VERSION_2, pool: ['placement_group_compat_idx = 1'] })).splice!;
  expect(text.match(/longhorn_mount_path += "\/var\/longhorn"/g)).toHaveLength(2);
  expect(text.match(/placement_group_compat_idx = 1/g)).toHaveLength(2);
});

test('on 3.x the eleventh node keeps the placement group that count gave it', async () => {
  const { text } = (await expansion({ inputs: VERSION_3, count: 11, pool: ['placement_group_index = 2'] })).splice!;
  expect(text.match(/placement_group_index/g)).toHaveLength(1);
  expect(text).toMatch(/"10" = \{[^}]*placement_group_index += 3/);
});

test('control planes get a map only on 3.x, where their names have no index', async () => {
  const [now, old] = [VERSION_3, VERSION_2].map((inputs) => ({ list: 'control_planes', inputs }) as const);
  expect((await draft(now!, 'cax11>cax21', 'cax11')).rewrites[0]!.text).toMatch(
    /"0" = \{ server_type = "cax21" \}\n +"1" = \{\}/,
  );
  expect((await draft(old!, 'cax11>cax21', 'cax11')).alsoChanges).toHaveLength(1);
  expect((await expansion(old!)).obstacle).toContain('Before kube-hetzner 3.0');
});

test('a string stays text in HCL', () => {
  expect(literal(['a"b', '${x} 5%{y}'])).toBe('["a\\"b", "$${x} 5%%{y}"]');
});
