// What the commands say of a plain Terraform apply, on the simulation. Plans that it cannot produce are edited.
import { expect, test } from 'vitest';
import type { Change, Plan } from '../../../../inspector/plan.js';
import { isRefusal, type Risk } from '../../../../model/consent/concern.js';
import type { Request } from '../../../../runbooks/engine/procedure.js';
import type { Session } from '../../../../runbooks/engine/session.js';
import { perform } from '../../../../runbooks/procedures/perform.js';
import { prepare } from '../../../../runbooks/procedures/resize/prepare.js';
import { reviewResizes } from '../../../../runbooks/procedures/resize/review.js';
import { readStatus } from '../../../../runbooks/queries/status/status.js';
import type { Command } from '../../../../simulation/record.js';
import { type Cast, scenario } from '../../../../simulation/scenario.js';
import { CP, done, NEXT_WORKER, resize, tell, WORKER } from '../../../simulation/support.js';
import { simulatedSession } from '../../../support/simulated-session.js';

const ending = ({ message }: { message: string }) => message.split('\n').slice(-2).join('\n');
const remaining = (...names: string[]) =>
  new RegExp(`: ${names.join(', ')}\\.\n${names.length} resizes? remains?\\. Do not run a plain Terraform apply.*$`);

function bothPending({ operator }: Cast): void {
  for (const name of [WORKER, NEXT_WORKER]) operator.copy.setType(name, 'cax21');
}

test.each<[string, Command, number, string[]]>([
  ['apply for one node', { name: 'apply', nodes: [WORKER] }, 0, [NEXT_WORKER]],
  ['apply for a node with nothing pending', { name: 'apply', nodes: [CP] }, 0, [WORKER, NEXT_WORKER]],
  ['a refused prepare', { name: 'prepare', nodes: [WORKER] }, 1, [WORKER, NEXT_WORKER]],
  ['finish', { name: 'finish', nodes: [WORKER] }, 1, [WORKER, NEXT_WORKER]],
  ['abort', { name: 'abort', nodes: [WORKER] }, 0, [WORKER, NEXT_WORKER]],
])('%s ends with the resizes that remain', (_, command, exit, left) =>
  tell({}, async (cast) => {
    bothPending(cast);
    const ended = await cast.operator.run(command);
    expect([ended.exit, ending(ended)]).toEqual([exit, expect.stringMatching(remaining(...left))]);
    expect(ended.concerns?.join()).not.toContain('Left for your usual deploy');
  }),
);

test('a run that is stopped between two nodes ends with the resizes that remain', () =>
  tell({ layout: 'hcl' }, async (cast) => {
    bothPending(cast);
    const { ended } = cast.operator.start({ name: 'apply' }).at('step:uncordon', (run) => run.stop());
    expect(ending(await ended)).toMatch(remaining(NEXT_WORKER));
  }));

test('a type that --to has written counts only for as long as it is in the file', () =>
  tell({}, async (cast) => {
    const stopped = cast.operator.start(resize(WORKER)).at('step:drain', (run) => run.stop());
    expect((await stopped.ended).message).not.toContain('plain Terraform apply');
    cast.fault('change-fails', WORKER);
    expect(ending(await cast.operator.run(resize(WORKER)))).toMatch(remaining(WORKER));
  }));

test('a pending resize is not warned of after prepare, and is again after abort', () =>
  tell({ layout: 'hcl' }, async ({ operator }) => {
    operator.copy.setType(WORKER, 'cax21');
    expect(await operator.run({ name: 'prepare', nodes: [WORKER] })).toMatchObject({ exit: 0, message: '' });
    expect(ending(await operator.run({ name: 'abort', nodes: [WORKER] }))).toMatch(/^1 resize may remain/m);
  }));

/** A session whose every plan goes through `bend`. */
function bent({ operator }: Cast, bend: (plan: Plan) => Plan, ...accepted: Risk[]): Session {
  const { session } = simulatedSession(operator);
  const terraform: Session['project']['terraform'] = async () => {
    const real = await session.project.terraform();
    return { ...real, plan: (scope) => real.plan(scope).then(({ file, plan }) => ({ file, plan: bend(plan) })) };
  };
  return { ...session, accepted: [...session.accepted, ...accepted], project: { ...session.project, terraform } };
}

const changing = (name: string, fields: (change: Change) => Partial<Change>) => (plan: Plan) => ({
  ...plan,
  changes: plan.changes.map((change) => (change.before.name === name ? { ...change, ...fields(change) } : change)),
});

test.each([
  ['delete', changing(WORKER, () => ({ action: 'delete', after: {} })), 'undo the edit'],
  ['replace', changing(WORKER, ({ after }) => ({ action: 'replace', after: { ...after, image: 'new' } })), 'to image'],
])('a plan that would %s a node is the last warning of plan, and the end of status', async (action, bend, words) => {
  await scenario({ layout: 'hcl' }, async (cast) => {
    const { concerns } = await reviewResizes(bent(cast, bend), { names: [] });
    const { rule, message, remedy } = concerns.at(-1)!;
    expect([rule, `${message} ${remedy}`]).toEqual(['destroys-nodes', expect.stringContaining(words)]);
    expect(concerns.map(({ rule }) => rule)).not.toContain('other-changes');
    expect((await readStatus(bent(cast, bend))).lastWords).toEqual([
      expect.stringContaining(`would ${action} 1 live node (${WORKER})`),
    ]);
  });
});

const withResource = (type: string) => (plan: Plan) => ({
  ...plan,
  changes: [...plan.changes, { ...plan.changes.at(-1)!, type, address: `${type}.a` }],
});
const withData = (type: string) => (plan: Plan) => ({ ...plan, dataTypes: [type] });

test.each<[string, string, (plan: Plan) => Plan, Risk[], boolean]>([
  ['refuses the only control plane with a Helm release', CP, withResource('helm_release'), [], false],
  ['refuses it with a data source', CP, withData('kubernetes_nodes'), [], false],
  ['takes it with a data source that only renders', CP, withData('helm_template'), [], true],
  ['takes it by consent', CP, withResource('kubectl_manifest'), ['deploy-needs-api'], true],
  ['takes a worker', WORKER, withResource('helm_release'), [], true],
])('prepare %s', async (_, name, bend, accepted, goesAhead) => {
  await scenario({ layout: 'hcl' }, async (cast) => {
    cast.operator.copy.setType(name, 'cax21');
    const session = bent(cast, bend, ...accepted);
    const outcome = await perform(session, prepare, { names: [name] }).then(() => 'off', String);
    expect(outcome).toMatch(goesAhead ? 'off' : 'Refused, for 1 reason');
    expect(done(cast, 'cordon')).toEqual(goesAhead ? [name] : []);
  });
});

test('a pending change that a server depends on is to be applied alone, and no flag of the gate is named', async () => {
  await scenario({ layout: 'hcl' }, async (cast) => {
    bothPending(cast);
    const firewall = (plan: Plan): Change => ({
      ...plan.changes[0]!,
      ...{ type: 'hcloud_firewall', address: 'hcloud_firewall.a["b"]', action: 'update' },
    });
    const session = bent(cast, (plan) => ({ ...plan, changes: [...plan.changes, firewall(plan)] }));
    const { concerns } = await reviewResizes(session, { names: [] });
    expect(concerns.filter(({ severity }) => severity === 'refusal')).toMatchObject([
      { remedy: expect.stringMatching(/apply it alone first.*\n\ntofu apply '-target=hcloud_firewall.a\["b"\]'$/) },
    ]);
  });
});

const withRescue = changing(NEXT_WORKER, ({ after }) => ({ action: 'update', after: { ...after, rescue: 'linux64' } }));
const withAction = (plan: Plan) => ({ ...plan, invocations: ['action.hcloud_server_reset.a'] });

test.each<[string, (plan: Plan) => Plan, Request, string[]]>([
  ['a reset of the second node', withRescue, { names: [] }, ['server-disrupted']],
  ['no reset that is allowed', withRescue, { names: [], allowAttributes: ['rescue'] }, []],
  ['no reset of a node that is left alone', withRescue, { names: [WORKER] }, []],
  ['an action', withAction, { names: [] }, ['provider-action']],
])("the preflight refuses what a node's own plan would: %s", async (_, bend, request, expected) => {
  await scenario({ layout: 'hcl' }, async (cast) => {
    bothPending(cast);
    expect(await refusedRules(bent(cast, bend), request)).toEqual(expected);
  });
});

test.each([
  [[], ['server-disrupted']],
  [['rescue'], []],
])('with --to and the attributes %j allowed, a reset is judged as part of the resize', async (allowed, expected) => {
  await scenario({}, async (cast) => {
    const request = { names: [NEXT_WORKER], to: ['cax21'], allowAttributes: allowed };
    expect(await refusedRules(bent(cast, withRescue), request)).toEqual(expected);
  });
});

async function refusedRules(session: Session, request: Request): Promise<string[]> {
  return (await reviewResizes(session, request)).concerns.filter(isRefusal).map(({ rule }) => rule);
}
