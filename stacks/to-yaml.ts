import { stringify } from 'yaml';

/** Never folds a line: Terraform fills in `${…}` afterwards, and would not find one that was split. */
export function toYaml(value: unknown): string {
  return stringify(value, { lineWidth: 0, version: '1.1', directives: false });
}
