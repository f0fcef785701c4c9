import type { ClusterSource } from '../../../clients/project/port.js';
import { setKeepDisk } from '../../../model/cluster/edit.js';
import { messageOf } from '../../../model/util/errors.js';
import { groupBy } from '../../../model/util/group.js';
import { listed } from '../../../model/util/text.js';
import type { Work } from '../../engine/procedure.js';
import { done, missing, once, type Step } from '../../engine/runner.js';
import { wishOf } from './hcl-editor.js';
import { jobOf, type ResizeJob } from './jobs.js';

/** The text of cluster.yaml with the edits of these jobs. */
export function withEdits(file: ClusterSource, jobs: readonly ResizeJob[]): string {
  const edits = jobs.flatMap((job) => {
    const [{ declared }, wish] = [job.target, wishOf(job)];
    return declared && wish ? { pool: declared.pool, key: declared.key, wish } : [];
  });
  let { text } = file;
  for (const alike of groupBy(edits, ({ pool, wish }) => JSON.stringify([pool, wish.type, wish.keepDisk])).values()) {
    const [first] = alike;
    if (!first) continue;
    const nodes = { pool: first.pool, keys: alike.map(({ key }) => key) };
    if (first.wish.type !== undefined) text = file.withType(text, nodes, first.wish.type);
    if (first.wish.keepDisk) text = setKeepDisk(text, nodes);
  }
  return text;
}

interface Made {
  readonly files: string;
  readonly isInPlace: () => boolean;
  readonly undo: () => Promise<void> | void;
}

/** The edit of the configuration for one wave, which can be undone. */
export class TypeEdit {
  /** A sentence that says what happened to the edit after a failure. */
  outcome = '';
  private readonly made = new Map<Work, Made>();
  private undoing: Promise<void> | undefined;

  constructor(private readonly wave: readonly Work[]) {}

  make(work: Work): Step {
    return work.job.target.declared ? this.inClusterFile(work) : this.inTerraformFiles(work);
  }

  /**
   * The edit stays once another node of the wave has been shut down, because that node's message says the configuration
   * has the new type.
   */
  undo(work: Work): Step {
    const undo = async (): Promise<void> => {
      const made = [...this.made.values()].reverse();
      const files = listed([...new Set(made.map((each) => each.files))]);
      try {
        for (const each of made) await each.undo();
        this.outcome = ` Its edit of ${files} is undone.`;
      } catch (error) {
        this.outcome = ` Its edit of ${files} may remain: ${messageOf(error)}`;
      }
    };
    const when = (): boolean =>
      [...this.made.values()].some(({ isInPlace }) => isInPlace()) &&
      this.wave.every(({ node }) => node === work.node || !work.guard.lastSent(node, 'shut down'));
    return { ...once('undo the edit', 'answer', () => (this.undoing ??= undo())), when };
  }

  /** The first node's step edits the file for the whole wave, which saves a synthesis for each of the others. */
  private inClusterFile(work: Work): Step {
    const { project } = work.session;
    const { target, goal } = jobOf(work);
    const file = project.clusterFile;
    const wanted = (): string => (file ? withEdits(file, this.wave.map(jobOf)) : '');
    return {
      name: 'edit cluster.yaml',
      limit: 'answer',
      when: () => wishOf(work.job) !== undefined,
      check: () => (wanted() === file?.text ? done(`${String(target.poolKey)} is ${goal.to}`) : missing('not edited')),
      act: () => {
        const before = file?.text ?? '';
        const undo = (): Promise<void> => project.edit(before);
        this.made.set(work, { files: 'cluster.yaml', isInPlace: () => file?.text !== before, undo });
        return project.edit(wanted());
      },
    };
  }

  private inTerraformFiles(work: Work): Step {
    const { target, editor, outage } = jobOf(work);
    let isWhole = true;
    return {
      name: 'edit and prove',
      limit: 'plan',
      // A node that is out must come back whatever its configuration says. The verdict compares the two afterwards.
      optional: outage === 'return',
      when: () => wishOf(work.job) !== undefined && (editor?.isWaiting(target.address) ?? false),
      check: () => {
        const files = this.made.get(work)?.files;
        const others = isWhole ? 'nothing else' : 'no other server or volume';
        return files === undefined
          ? missing('not edited')
          : done(`a plan shows that the edit of ${files} changes ${others}`);
      },
      act: async () => {
        const written = await editor?.write(target.address);
        isWhole = written?.isWhole ?? true;
        if (!written) return;
        this.made.set(work, {
          files: listed(written.files) || 'no file',
          isInPlace: () => true,
          undo: written.putBack,
        });
      },
    };
  }
}
