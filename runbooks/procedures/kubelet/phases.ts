// The phases that change one node's kubelet settings.
import { Failure } from '../../../model/util/errors.js';
import type { Phase, WayBack, Work } from '../../engine/procedure.js';
import { askUntilAnswered, once, type Step } from '../../engine/runner.js';
import { unstoppable } from '../../engine/session.js';
import { RERUN } from '../../engine/way-back.js';
import { checksBeforeCordon } from '../../operator/hooks.js';
import { switchover } from '../../steps/drain.js';
import { giveBack } from '../../steps/give-back.js';
import { healthGate } from '../../steps/health.js';
import { cordon, uncordon, unmark } from '../../steps/marking.js';
import { preflight, useAnotherMember } from '../../steps/take-out.js';
import { controlPlaneBack } from '../../steps/verify.js';
import type { Assessment } from './assess.js';
import { writerSteps } from './config-writer.js';
import { rollBack, type Unproven, whereTheCopiesAre } from './roll-back.js';
import { kubeletAnswers, SettingsChange } from './steps.js';
import { Crashed, type K3sWatch } from './watch-k3s.js';

const JOURNAL_LINES = 200;

export function changePhases(work: Work, assessment: Assessment): Phase[] {
  const { name } = work.node;
  const change = new SettingsChange(work, assessment);
  const { k3s } = change;
  if (assessment.work === 'record')
    return [{ steps: [change.writeDropIn()], stoppable: true, wayBack: () => ({ steps: [], advice: RERUN }) }];

  const writer = writerSteps(work, assessment);
  const takeBack = (): Promise<WayBack> => afterFailure(work, assessment, change);
  const keepSettings: WayBack = {
    steps: [],
    describe: ({ running, marked }) =>
      running && marked && `${name} runs with the new settings, but stays marked, so no other node is touched.`,
    advice: `Run this again to finish, or go back with: k3s-rescale abort ${name}`,
  };
  // There is no drain: containers outlive a restart.
  const getReady = [
    preflight(work, () => change.misfits()),
    checksBeforeCordon(work),
    writer.plan,
    useAnotherMember(work),
    cordon(work),
    switchover(work),
  ];
  const comeUp = [controlPlaneBack(work), change.inForce()].map((step) => k3s.whileUp(step));
  const settle = [
    uncordon(work),
    ...healthGate(work).map((step) => k3s.whileUp(step)),
    change.dropCopy(),
    unmark(work),
  ];
  return [
    { steps: getReady, stoppable: true, wayBack: takeBack },
    {
      steps: [change.keepCopy(), change.writeDropIn(), writer.apply, change.restart(), k3s.staysUp(), ...comeUp],
      stoppable: false,
      wayBack: takeBack,
    },
    // A crash that comes as late as this still puts the old file back.
    { steps: settle, stoppable: true, wayBack: (error) => (error instanceof Crashed ? takeBack() : keepSettings) },
  ];
}

/** A rerun that finds k3s crashing does what the killed run would have done. `unproven` is undefined once that is rolled back. */
export function crashPhases(work: Work, unproven: Unproven | undefined): Phase[] {
  const { nodeName } = work.node;
  const cause = new Failure(`k3s did not stay up on ${nodeName} with the settings that an earlier run gave it.`);
  const wayBack: WayBack = {
    steps: [...(unproven ? rollBack(work, work.node, unproven) : []), ...backInService(work)],
    describe: ({ inService, marked }) =>
      inService &&
      !marked &&
      'It was rolled back: it has its old file again, and is Ready and in service. No other node was touched.',
    advice: `Its journal says why. ${RERUN}`,
    ifItFails: unproven && whereTheCopiesAre(unproven),
  };
  return [
    {
      steps: [once('k3s stays up', 'boot', () => Promise.reject<undefined>(cause))],
      stoppable: false,
      wayBack: () => wayBack,
    },
  ];
}

async function afterFailure(
  work: Work,
  { work: kind, file, intent }: Assessment,
  change: SettingsChange,
): Promise<WayBack> {
  const { session, node } = work;
  const { name } = node;
  const ending = 'The run stops here, and no later node was touched.';
  if (!change.hasBegun && kind === 'resume')
    return { steps: [], advice: `${RERUN} Or go back with: k3s-rescale abort ${name}` };
  if (!change.hasBegun) {
    await askUntilAnswered('look at the node', 'boot', () => node.readNode(), unstoppable(session, name));
    return {
      steps: giveBack(work, { hooks: false }),
      describe: ({ inService, marked }) =>
        inService && !marked && `${name} is in service, and its k3s was not touched. ${ending}`,
      advice: RERUN,
    };
  }
  const unproven = { k3s: change.k3s, files: [file] };
  const neverLoaded = kind !== 'resume' && (await change.isOldProcess().catch(() => false));
  const trap = intent.module
    ? 'Until the list is corrected, a plain Terraform apply would give it to every other node at once.\n'
    : '';
  return {
    evidence: neverLoaded ? undefined : await lastWords(change.k3s),
    steps: [...rollBack(work, node, unproven, { neverLoaded }), ...backInService(work)],
    describe: ({ inService, marked }) =>
      inService &&
      !marked &&
      `${name} was rolled back: it has its old file again, and is Ready and in service. ${ending}`,
    advice: trap + RERUN,
    ifItFails: whereTheCopiesAre(unproven),
  };
}

function backInService(work: Work): Step[] {
  return [kubeletAnswers(work), ...giveBack(work, { hooks: false })];
}

/** The journal line that says why k3s ended. Once systemd has started k3s again, that line is far from the end. */
async function lastWords({ service }: K3sWatch): Promise<string | undefined> {
  const journal = await service.journalTail(JOURNAL_LINES).catch(() => '');
  const fatal = journal.split('\n').findLast((line) => /level=fatal|\bError: /.test(line));
  return fatal && `Its journal says: ${fatal}`;
}
