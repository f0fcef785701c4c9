import type { Clock } from '../../clients/workstation/port.js';

/** A client with only these members. The use of any other fails the test, and names it. */
export function portWith<Port extends object>(members: Partial<Port> = {}): Port {
  return new Proxy(members as Port, {
    get(target, key) {
      if (key in target || key === 'then' || typeof key === 'symbol') return Reflect.get(target, key);
      throw new Error(`This test's client has no "${key}".`);
    },
  });
}

/** Time passes only when the test says so, or at once when somebody sleeps. */
export class TestClock implements Clock {
  private elapsed = 0;

  constructor(private readonly start = '2026-03-01T12:00Z') {}

  now = () => this.elapsed;
  date = () => Date.parse(this.start) + this.elapsed;

  advance(milliseconds: number): void {
    this.elapsed += milliseconds;
  }

  async sleep(milliseconds: number, signal?: AbortSignal): Promise<void> {
    signal?.throwIfAborted();
    this.advance(milliseconds);
  }
}
