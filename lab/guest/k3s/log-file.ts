import { isOn, type K3sConfig, textOf } from '../kubelet/k3s-config.js';
import type { Process } from '../shell/process.js';

/** Where a k3s command's lines go. With `log`, both of its streams go to that file, and to stderr only if asked for. */
export function logOf(
  process: Process,
  config: K3sConfig,
  usual = (line: string): void => process.warn(line),
): (line: string) => void {
  const file = textOf(config.log);
  if (!file) return usual;
  return (line) => {
    process.files.write(file, `${process.files.text(file) ?? ''}${line}\n`, 0o600);
    if (isOn(config.alsologtostderr)) process.warn(line);
  };
}
