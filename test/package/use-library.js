// A consumer of the installed package. Usage: use-library.js DIRECTORY NODE
import process from 'node:process';
import { listRuns, planResize, Refused, report, resize, snapshot, status } from 'k3s-rescale/runbooks';

const [directory, node] = process.argv.slice(2);
const options = { directory, nodes: [node], confirm: () => true };
const describe = (error) => `${error.constructor.name}: ${error.message}`;

function breakWhenCordoned({ step }) {
  if (step === 'drain') throw new Error('the listener broke');
}

let run;
const outcome = {
  planned: (await planResize(options)).nodes.map(({ node, after }) => `${node} to ${after.type}`),
  declined: await resize({ ...options, confirm: () => false }).catch(describe),
  refused: await resize({ ...options, maxNodes: 0 }).catch(
    (error) => error instanceof Refused && error.concerns.map(({ rule }) => rule),
  ),
  stopped: await resize({ ...options, onEvent: breakWhenCordoned }).catch(describe),
  resized: (await resize({ ...options, onRunStarted: (id) => (run = id) })).map(
    ({ node, after }) => `${node} is ${after.type}`,
  ),
  snapshot: (await snapshot(options)).name,
  unreachable: (await status({ directory })).unreachable,
  outcomes: listRuns({ directory }).map((id) => report({ directory, run: id }).outcome),
  run,
};
process.stdout.write(JSON.stringify(outcome));
