// What the operator reads before and after a run, on the simulation.
import { expect, test } from 'vitest';
import type { NodeResult } from '../../../../runbooks/engine/events.js';
import { reviewResizes } from '../../../../runbooks/procedures/resize/review.js';
import { describeResults } from '../../../../scripts/cli/output/results.js';
import { describePlan } from '../../../../scripts/cli/output/run-plan.js';
import type { Run } from '../../../../simulation/operator.js';
import { CP, MINUTE, NEXT_WORKER, resize, tell, WORKER } from '../../../simulation/support.js';
import { simulatedSession } from '../../../support/simulated-session.js';

const resultsOf = ({ events }: Run): NodeResult[] =>
  events.flatMap((event) => (event.type === 'node-finished' ? event.result : []));

test('the question names the servers and the API address', () =>
  tell({}, async ({ operator }) => {
    const { session } = simulatedSession(operator);
    const { server } = await session.kubernetes.identity();
    expect((await reviewResizes(session, { names: [WORKER, NEXT_WORKER], to: ['cax21'] })).question).toBe(
      `Go ahead with 2 nodes (${WORKER}, ${NEXT_WORKER}) in the cluster at ${server} (context prod)?`,
    );
  }));

test('the plan says so if the kubeconfig points at a control plane that goes down', () =>
  tell({ controlPlanes: 3 }, async ({ operator }) => {
    const { session } = simulatedSession(operator);
    const planFor = async (name: string) =>
      describePlan((await reviewResizes(session, { names: [name], to: ['cax21'] })).plan);
    expect(await planFor(CP)).toContain(`API downtime: your kubeconfig points at ${CP}, so kubectl`);
    expect(await planFor('prod-cp-1')).toContain('API downtime: none expected.');
  }));

test('no edit of the Terraform files is offered for a type that is refused', () =>
  tell({ layout: 'hcl', hclFile: true }, async ({ operator }) => {
    const { session } = simulatedSession(operator);
    const planFor = async (type: string) =>
      describePlan((await reviewResizes(session, { names: [], to: [type] })).plan);
    expect(await planFor('cax21')).toMatch(/write this/i);
    const refused = await planFor('cx33');
    expect(refused).toMatch(/REFUSED \[edit-by-hand\].*Do not edit your Terraform files yet/);
    expect(refused).not.toMatch(/write this/i);
  }));

test.each([resize(WORKER), { name: 'abort' as const, nodes: [WORKER] }])(
  'after a kill, $name counts the time out of service from the first cordon',
  (command) =>
    tell({}, async ({ operator, sleep }) => {
      await operator.start(resize(WORKER)).at('step:shut down', (run) => run.kill()).ended;
      await sleep(60 * MINUTE);
      const rerun = operator.start(command);
      expect(await rerun.ended).toMatchObject({ exit: 0 });
      expect(describeResults(resultsOf(rerun), Infinity)).toMatch(/ 1h(\d+m)?(\d+s)?$/m);
    }),
);

test('a node with two turns has one row of results', () =>
  tell({}, async ({ operator }) => {
    const run = operator.start(resize(WORKER));
    await run.ended;
    const [resized] = resultsOf(run) as [NodeResult];
    const started = { ...resized, after: resized.before, outOfServiceMs: undefined };
    expect(describeResults([started, resized], Infinity)).toBe(describeResults([resized], Infinity));
  }));

test('a failed run says to remove the cause, and a stopped run only says to run again', () =>
  tell({}, async ({ operator, fault }) => {
    const stopped = await operator.start(resize(WORKER)).at('step:drain', (run) => run.stop()).ended;
    expect(stopped.message).toMatch(/^Stopped by SIGTERM\.\n.*\nTo continue, run this again\.$/m);
    fault('blocked-drain', WORKER);
    expect((await operator.run(resize(WORKER))).message).toContain('Remove the cause, then run this again.');
  }));
