// A consumer of the installed package. Usage: use-library.js DIRECTORY NODE
import process from 'node:process';
import { planResize, resize, snapshot } from 'k3s-rescale/runbooks';

const [directory, node] = process.argv.slice(2);
const options = { directory, nodes: [node], confirm: () => true };
const messageOf = (error) => error.message;

function breakWhenCordoned({ step }) {
  if (step === 'drain') throw new Error('the listener broke');
}

const outcome = {
  planned: (await planResize(options)).nodes.map(({ node, after }) => `${node} to ${after.type}`),
  declined: await resize({ ...options, confirm: () => false }).catch(messageOf),
  stopped: await resize({ ...options, onEvent: breakWhenCordoned }).catch(messageOf),
  resized: (await resize(options)).map(({ node, after }) => `${node} is ${after.type}`),
  snapshot: (await snapshot(options)).name,
};
process.stdout.write(JSON.stringify(outcome));
