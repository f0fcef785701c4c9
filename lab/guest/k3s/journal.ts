import { timestamp } from '../../timestamp.js';

const MAX_ENTRIES = 2000;

export interface Entry {
  readonly time: Date;
  readonly bootId: string;
  readonly source: 'systemd' | 'k3s';
  readonly message: string;
}

/** The k3s unit's journal. It survives reboots. */
export class Journal {
  readonly entries: Entry[] = [];

  constructor(private readonly bootId: () => string) {}

  systemd(message: string): void {
    this.add('systemd', message);
  }

  k3s(level: Level, message: string): void {
    this.add('k3s', logLine(level, message));
  }

  private add(source: Entry['source'], message: string): void {
    if (this.entries.push({ time: new Date(), bootId: this.bootId(), source, message }) > MAX_ENTRIES) {
      this.entries.shift();
    }
  }
}

type Level = 'info' | 'warning' | 'error' | 'fatal';

/** A line of k3s's log, as it looks without a terminal. */
export function logLine(level: Level, message: string): string {
  return `time="${timestamp()}" level=${level} msg=${JSON.stringify(message)}`;
}
