/**
 * The `ssh-drops` fault, the same on every run. Every third connection is dropped before the greeting, starting with
 * the first. Commands lose their connection too, by turns before they run and before their exit code is sent. The gaps
 * between those grow, so that a client that retries gets through, however many commands it needs in a row.
 */
export class Drops {
  private connections = 0;
  private commands = 0;
  private dropped = 0;

  dropsConnection(): boolean {
    return this.connections++ % 3 === 0;
  }

  dropsCommand(): 'before' | 'after' | undefined {
    if (++this.commands < 3 + 5 * this.dropped) return undefined;
    this.commands = 0;
    return this.dropped++ % 2 === 0 ? 'before' : 'after';
  }
}
