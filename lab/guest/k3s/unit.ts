export interface Installation {
  readonly role: 'server' | 'agent';
  readonly version: string;
  readonly unit: string;
}

export function unitPath({ unit }: Installation): string {
  return `/etc/systemd/system/${unit}`;
}

/** A unit with the settings that k3s's installer gives it. */
export function unitFile(installation: Installation, args: readonly string[]): string {
  const words = [`    ${installation.role}`, ...args.map((word) => `\t'${word}'`)];
  return `[Unit]
Description=Lightweight Kubernetes
After=network-online.target

[Install]
WantedBy=multi-user.target

[Service]
Type=notify
EnvironmentFile=-${unitPath(installation)}.env
KillMode=process
Delegate=yes
TimeoutStartSec=0
Restart=always
RestartSec=5s
ExecStart=/usr/local/bin/k3s \\
${words.map((word) => `${word} \\\n`).join('')}
`;
}

/** The words of a unit's last `ExecStart`, the program first. */
export function execStart(unit: string): string[] {
  const lines = [...unit.replace(/\\\r?\n/g, ' ').matchAll(/^ExecStart=(.*)/gm)];
  return unitWords(lines.at(-1)?.[1] ?? '');
}

/** The values of a setting, in order. An empty one clears those before it. */
export function valuesIn(unit: string, setting: string): string[] {
  const values = [...unit.matchAll(new RegExp(`^${setting}=(.*)`, 'gm'))].map(([, value = '']) => value.trim());
  return values.slice(values.lastIndexOf('') + 1);
}

export function unitWords(line: string): string[] {
  const words = line.match(/(?:'[^']*'|"[^"]*"|[^\s'"])+/g) ?? [];
  return words.map((word) => word.replace(/'([^']*)'|"([^"]*)"/g, '$1$2'));
}

/** The variables in an `EnvironmentFile`. */
export function environment(text: string): Record<string, string> {
  const lines = [...text.matchAll(/^(\w+)=(.*)/gm)];
  return Object.fromEntries(lines.map(([, name = '', value = '']) => [name, unitWords(value).join(' ')]));
}
