// What the product's messages say about the state of things.
import type { ActName, NodeScene, Scene } from '../record.js';
import { LAST_LOOK_MS } from './exits.js';
import { awakeSince, type Exited, isInHand, nodeIn, type Story, type Violation } from './story.js';

/** Each pattern is looked for in a sentence about one node. */
const CLAIMS: readonly (readonly [RegExp, (node: NodeScene, word: string) => boolean])[] = [
  [/\bis (?:still )?(?:off|OFF)\b/, ({ status }) => status === 'off'],
  [/\bis (?:still )?running\b/, ({ status }) => status === 'running'],
  [/\b(?:running|service)(?: again)? as (ca?x\d\d)/, ({ type }, said) => type === said],
  [
    /\bin service\b/,
    (node) => node.status === 'running' && node.registered && !(typeof node.cordonBy === 'number' && isInHand(node)),
  ],
  [/\bverified\b/, ({ status, ready, sized }) => status === 'running' && ready && sized],
  [/\b(?:is|stays)(?: still)? cordoned\b/, ({ cordonBy }) => cordonBy !== undefined],
  [/\b(?:is|stays)(?: still)?(?: cordoned and)? marked\b/, isInHand],
  [/\bour cordon is lifted\b/, (node) => typeof node.cordonBy !== 'number' || !isInHand(node)],
];

/** A sentence with one of these gives advice, or says what is not so or not known. */
const HEDGE = /\bmay\b|\bif\b|\bnot\b|\bno\b|\bonce\b|\buntil\b|as far as|\bstep "|k3s-rescale /i;

/** These acts change no node. The lock and the hold are undone before the exit. */
const BOOKKEEPING: readonly ActName[] = ['lock', 'unlock', 'hold', 'release', 'take-back', 'journal'];
/** A run that says how old its report is may have waited for the API twice since: to read the cluster, and to unlock. */
const DATED_LOOK_MS = LAST_LOOK_MS + 30_000;
const QUERIES = ['plan', 'status', 'doctor', 'kubelet check', 'kubelet verify'];

export function falseClaims(story: Story): Violation[] {
  return story.exited.flatMap((run) =>
    [...aboutNodes(story, run), ...aboutChanges(run), ...aboutDeletions(story, run), ...inStatus(story, run)].map(
      ([rule, text]) => ({
        rule,
        message: `run ${run.id} ${text}`,
        entry: run.end,
      }),
    ),
  );
}

type Found = readonly [rule: string, text: string];

function aboutNodes(story: Story, run: Exited): Found[] {
  const { end } = run;
  if (end.message === '') return [];
  const isDated = /was read \S+ ago/.test(end.message);
  const scenes = story.scenesBetween(awakeSince(run, end.at, isDated ? DATED_LOOK_MS : LAST_LOOK_MS), end.at);
  // The first line is the cause, which tells how things stood when it went wrong.
  const lines = end.message.split('\n').slice(end.exit === 0 ? 0 : 1);
  let subject = /prod-\w+-\d/.exec(end.message)?.[0];
  return lines
    .filter((line) => !line.startsWith(' '))
    .flatMap((line) => line.split(/(?<=[.:;,]) (?=[A-Z]|prod-|but |and |so |because |the )/))
    .flatMap((clause) => {
      subject = /prod-\w+-\d/.exec(clause)?.[0] ?? subject;
      const name = subject;
      if (name === undefined || HEDGE.test(clause)) return [];
      return CLAIMS.flatMap(([pattern, isTrue]): Found[] => {
        const [words, word = ''] = pattern.exec(clause) ?? [];
        if (words === undefined || scenes.some((scene) => isTrue(nodeIn(scene, name), word))) return [];
        return [['false-claim', `said "${words}" of ${name}, which was not so`]];
      });
    });
}

function aboutChanges({ start, end, acts }: Exited): Found[] {
  const changes = acts.filter(({ act }) => !BOOKKEEPING.includes(act));
  const [first] = QUERIES.includes(start.command.name) ? acts : /nothing was changed/i.test(end.message) ? changes : [];
  if (first) return [['changed-something', `was to change nothing, or said so, and did "${first.act}"`]];
  const touch = changes.find(
    ({ act, node }) =>
      /^(shutdown|poweroff|apply)$/.test(act) &&
      new RegExp(`${String(node)}[^.\n]*server was not touched`).test(end.message),
  );
  return touch ? [['false-claim', `said that the server was not touched, and did "${touch.act}"`]] : [];
}

/** Looks for each server by its id, because a new server may have its name by now. */
function aboutDeletions(story: Story, { start, end }: Exited): Found[] {
  return start.scene.nodes.flatMap(({ name, id }): Found[] => {
    const isThere = (scene: Scene): boolean => scene.nodes.some((node) => node.id === id && node.status !== 'deleting');
    if (end.message.includes(`${name} is deleted`) && isThere(end.scene))
      return [['false-claim', `said that ${name} is deleted, which was not so`]];
    const lately = story.scenesBetween(end.at - LAST_LOOK_MS, end.at);
    return end.message.includes(`${name} was not deleted`) && !lately.some(isThere)
      ? [['false-claim', `said that ${name} was not deleted, which it was`]]
      : [];
  });
}

function inStatus(story: Story, { start, end }: Exited): Found[] {
  if (!end.status) return [];
  const scenes = story.scenesBetween(start.at, end.at);
  const wrong = end.status.nodes.filter(
    ({ name, status, type, cordoned }) =>
      ![
        (node: NodeScene) => (status ?? node.status) === node.status,
        (node: NodeScene) => (type ?? node.type) === node.type,
        (node: NodeScene) => cordoned === undefined || cordoned === (node.cordonBy !== undefined),
      ].every((isTrue) => scenes.some((scene) => isTrue(nodeIn(scene, name)))),
  );
  const isAmiss = scenes.every(
    ({ nodes, held, lockHolder }) =>
      (held && lockHolder === undefined) || nodes.some((node) => node.status === 'off' || node.marker !== undefined),
  );
  return [
    ...wrong.map(({ name }): Found => ['false-claim', `gave a status of ${name} that it never had meanwhile`]),
    ...(end.status.isClean && isAmiss
      ? [['status-clean', 'found no drift, with a server off, a marker or a hold'] as const]
      : []),
  ];
}
