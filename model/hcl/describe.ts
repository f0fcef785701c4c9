// An edit as the lines to paste. A diff would also show the neighbouring lines, which in a .tfvars may hold tokens.
import { diffArrays } from 'diff';
import { isSecretName } from '../util/secrets.js';
import type { HclEdit } from './edit.js';
import { literalsIn } from './literals.js';
import type { Rewrite } from './places.js';

export function editsOf(rewrites: readonly Rewrite[]): HclEdit[] {
  return rewrites.flatMap((rewrite) => (rewrite.file.owner === 'given' ? givenEdits(rewrite) : lineEdits(rewrite)));
}

function lineEdits({ file, text }: Rewrite): HclEdit[] {
  const hunks: { line: number; removed: string[]; added: string[] }[] = [];
  let line = 1;
  for (const { value, added, removed } of diffArrays(file.text.split(/\r?\n/), text.split(/\r?\n/))) {
    if (added || removed) {
      const last = hunks.at(-1);
      const hunk = last && last.line + last.removed.length === line ? last : { line, removed: [], added: [] };
      if (hunk !== last) hunks.push(hunk);
      (added ? hunk.added : hunk.removed).push(...value);
    }
    if (!added) line += value.length;
  }
  return hunks.flatMap(({ line, removed, added }): HclEdit | HclEdit[] => {
    const [before, hcl] = [removed.join('\n'), added.join('\n')];
    const holdsAll = removed.length > 0 && before.trim() === file.text.trim() && file.name.endsWith('.json');
    if (holdsAll || literalsIn(hcl).some(({ path }) => path.split(' ').some(isSecretName))) {
      return valueEdits(`${file.name}:${line}`, before, hcl);
    }
    const lines = removed.length > 1 ? `lines ${line} to ${line + removed.length - 1}` : 'that line';
    const how = removed.length === 0 ? 'above that line' : `in place of ${lines}`;
    const note = added.length === 0 ? 'Nothing: delete what is there.' : undefined;
    return { where: `In ${file.name}:${line}, ${how}`, hcl, note, file: file.name, line, replaces: removed.length };
  });
}

function givenEdits({ file: { name, prefix = '', text: before }, text }: Rewrite): HclEdit[] {
  const [, variable, value] = /^([\w-]+) = "?([\w-]+)"?\n$/.exec(text) ?? [];
  return value === undefined
    ? valueEdits(name, before, text)
    : [{ where: `In ${name}`, hcl: `${prefix}${String(variable)}=${value}` }];
}

/** Only the values that differ, for text that may have a secret beside them. */
function valueEdits(place: string, before: string, after: string): HclEdit[] {
  const [old, now] = [literalsIn(before), literalsIn(after)];
  const changes = diffArrays(old, now, { comparator: (a, b) => a.path === b.path && a.text === b.text });
  return changes
    .flatMap(({ added, value }) => (added ? value : []))
    .map(({ path, text }) => ({
      where: `In ${place}, as the value of ${path.replaceAll(' ', '.')}`,
      hcl: /^(true|false)$/.test(text) ? text : `"${text}"`,
    }));
}
