// What must not be so when a run takes a node out for good.
import type { NodeScene, Scene } from '../record.js';
import type { Harm } from './harms.js';
import { isTurnover } from './story.js';

export const REMOVAL_HARMS: readonly Harm[] = [
  {
    rule: 'deleted-running',
    acts: ['apply-deletion', 'delete-node'],
    find: (_, { powered }) => powered && 'the server was running',
  },
  {
    rule: 'data-lost',
    acts: ['apply-deletion'],
    find: (_, { hasLocalData }, { run }) =>
      hasLocalData && !run.start.command.accept?.includes('lose-local-data') && 'a volume was on its disk',
  },
  {
    rule: 'member-left',
    acts: ['shutdown', 'stop-k3s', 'delete-node', 'apply-deletion'],
    find({ members }, node, { run, act }) {
      const isForGood = act.act === 'apply-deletion' || (node.leaving && run.start.command.name !== 'restore');
      return isForGood && members.some(({ id }) => id === node.id) && 'it was still a member of etcd';
    },
  },
  {
    rule: 'quorum-lost',
    acts: ['remove-member'],
    find({ members }, node) {
      const rest = members.filter(({ id, isLearner }) => id !== node.id && !isLearner);
      const votes = rest.filter((member) => member.votes).length;
      return votes * 2 <= rest.length && `${votes} of the other ${rest.length} members could vote`;
    },
  },
  {
    rule: 'may-rejoin',
    acts: ['remove-member'],
    find: (_, node, { story, run, act }) =>
      node.k3sRuns &&
      !node.retired &&
      !story.wasDisturbed(run.start.at, act.at, 'reinstate-k3s') &&
      'its k3s was free to start again',
  },
  {
    rule: 'manifests-lost',
    acts: ['apply-deletion'],
    // The manifests of a server that was down already cannot be read.
    find: ({ nodes }, node, { story, run }) =>
      node.hasManifests &&
      nodes.every((other) => other === node || !other.hasManifests) &&
      story.run(node.downBy)?.start.scene.nodes.some(({ id, registered }) => id === node.id && registered) === true &&
      isTurnover(run.start.command) &&
      'no other control plane had its manifests',
  },
  {
    rule: 'address-lost',
    acts: ['apply-deletion'],
    find: ({ entrance }, { name }) => entrance === name && 'the kubeconfig led to it',
  },
  {
    rule: 'too-few-serving',
    acts: ['cordon', 'drain'],
    find(scene, node, { story, run, act }) {
      // A successor on which pods fail is itself cordoned, once the old node is back.
      if (run.start.command.name !== 'replace' || !isFit(node)) return false;
      const sizeIn = ({ nodes }: Scene): number => nodes.filter(({ pool }) => pool === node.pool).length;
      const wanted = Math.min(...story.scenesBetween(0, act.at).map(sizeIn));
      const others = scene.nodes.filter((other) => other !== node && other.pool === node.pool && isFit(other)).length;
      const wasTaken = story.wasDisturbed(
        run.start.at,
        act.at,
        'delete-node',
        'stop-server',
        'stop-k3s',
        'break-runtime',
      );
      return others < wanted && !wasTaken && `only ${others} other nodes of its pool of ${wanted} could serve`;
    },
  },
  {
    rule: 'too-few-serving',
    acts: ['remove-member'],
    find({ members }, node, { run }) {
      const learner = members.find(({ id, isLearner }) => isLearner && id !== node.id);
      return run.start.command.name === 'replace' && learner && `${learner.name} had no vote yet`;
    },
  },
];

function isFit({ ready, initialized }: NodeScene): boolean {
  return ready && initialized;
}
