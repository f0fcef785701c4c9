import type { Clients } from '../clients/clients.js';
import { Failure, messageOf, Stopped } from '../model/util/errors.js';
import type { RunEvent } from '../runbooks/engine/events.js';
import { checkoutFor } from './clients/checkout.js';
import { guestsFor } from './clients/guests.js';
import { hetznerFor } from './clients/hetzner.js';
import { kubernetesFor } from './clients/kubernetes.js';
import { type Moment, Process } from './clients/process.js';
import { type Computer, workstationFor } from './clients/workstation.js';
import { execute } from './commands.js';
import type { Command, Ending } from './record.js';
import { WorkingCopy } from './world/checkout.js';
import type { World } from './world/world.js';

const STEP_STATES = { 'step-started': 'started', 'step-done': 'done', 'step-failed': 'failed' } as const;

/** Somebody with a checkout and a computer. */
export class Operator {
  readonly copy: WorkingCopy;

  constructor(
    readonly world: World,
    readonly name: string,
    readonly computer: Computer,
  ) {
    this.copy = new WorkingCopy(world.setup);
  }

  /** The run begins a moment later, so that the caller can first set up its interruptions. */
  start(command: Command): Run {
    return new Run(this, command);
  }

  run(command: Command): Promise<Ending> {
    return this.start(command).ended;
  }
}

/** One command, from its start to its exit or its death. */
export class Run {
  readonly process: Process;
  readonly ended: Promise<Ending>;
  readonly events: RunEvent[] = [];
  /** The node of its latest step. */
  inHand: string | undefined;
  private readonly log: WorkingCopy['runLogs'][number] = [];
  private readonly stopper = new AbortController();
  private resolve: (ending: Ending) => void = () => undefined;

  constructor(
    readonly operator: Operator,
    readonly command: Command,
  ) {
    const { world, name, computer, copy } = operator;
    const { stage } = world;
    const id = stage.entries.filter(({ kind }) => kind === 'started').length + 1;
    const process = (this.process = new Process(stage, id));
    computer.processes.push(process);
    copy.runLogs.push(this.log);
    this.ended = new Promise((resolve) => (this.resolve = resolve));
    stage.note({ kind: 'started', run: id, operator: `${name}@${computer.name}`, command, wishes: copy.wishes });

    const clients: Clients = {
      project: checkoutFor(world, process, copy),
      hetzner: hetznerFor(world, process),
      kubernetes: kubernetesFor(world, process),
      prometheus: { queryRange: () => process.call('queryRange', () => []) },
      guests: command.noSsh ? undefined : guestsFor(world, process, copy),
      workstation: workstationFor(world, process, name, computer),
      clock: process,
    };
    const io = { signal: this.stopper.signal, emit: (event: RunEvent) => this.hear(event) };
    process
      .sleep(1)
      .then(() => execute(command, clients, copy, io))
      .then(
        (ending) => this.end(ending),
        (error: unknown) => this.end(endingOf(error)),
      );
  }

  at(moment: Moment | string, happen: (run: Run) => unknown): this {
    this.process.at(typeof moment === 'string' ? { at: moment } : moment, () => void happen(this));
    return this;
  }

  /** SIGKILL. The programs that it has started go on. */
  kill(): void {
    this.end({ exit: 'killed', message: '' });
  }

  /** SIGTERM. */
  stop(): void {
    if (this.process.state === 'dead') return;
    this.operator.world.stage.note({ kind: 'signal', run: this.process.id, signal: 'stop' });
    this.process.whenAwake(() => this.stopper.abort(new Stopped('Stopped by SIGTERM.')));
  }

  pause(milliseconds: number, options?: { asleep: boolean }): void {
    this.process.pause(milliseconds, options);
  }

  private end(ending: Ending): void {
    const { process, operator } = this;
    if (process.state === 'dead') return;
    process.state = 'dead';
    const concerns = this.events
      .flatMap((event) => (event.type === 'planned' || event.type === 'kubelet-planned' ? event.plan.concerns : []))
      .map(({ severity, message, remedy = '' }) => `${severity}: ${message} ${remedy}`);
    operator.world.stage.note({ kind: 'ended', run: process.id, wishes: operator.copy.wishes, concerns, ...ending });
    this.resolve({ concerns, ...ending });
  }

  private hear(event: RunEvent): void {
    const { process } = this;
    if (process.state === 'dead') return;
    const { stage } = this.operator.world;
    this.events.push(event);
    if (event.type === 'notice') stage.note({ kind: 'notice', run: process.id, message: event.message });
    if (event.type !== 'step-started' && event.type !== 'step-done' && event.type !== 'step-failed') return;
    const { step, node } = event;
    this.inHand = node ?? this.inHand;
    stage.note({ kind: 'step', run: process.id, step, node, state: STEP_STATES[event.type] });
    if (event.type !== 'step-started') return;
    this.log.push({ step, node, time: stage.loop.stamp() });
    process.sight(`step:${step}`);
  }
}

function endingOf(error: unknown): Ending {
  if (error instanceof Failure) return { exit: error.exitCode, message: error.message };
  return { exit: 'crashed', message: (error instanceof Error ? error.stack : undefined) ?? messageOf(error) };
}
