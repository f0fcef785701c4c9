import type { ClusterSource } from '../../../clients/project/port.js';
import { setKeepDisk } from '../../../model/cluster/edit.js';
import { messageOf } from '../../../model/util/errors.js';
import { listed } from '../../../model/util/text.js';
import type { Work } from '../../engine/procedure.js';
import { done, missing, once, type Step } from '../../engine/runner.js';
import { wishOf } from './hcl-editor.js';
import type { ResizeJob } from './jobs.js';

export function withEdit(file: ClusterSource, text: string, job: ResizeJob): string {
  const { declared } = job.target;
  const wish = wishOf(job);
  if (!declared || !wish) return text;
  const typed = wish.type === undefined ? text : file.withType(text, declared, wish.type);
  return wish.keepDisk ? setKeepDisk(typed, declared) : typed;
}

/** One node's edit of the configuration, which can be taken back. */
export class TypeEdit {
  /** What became of it after a failure, as a sentence. */
  outcome = '';
  private made:
    | { readonly files: string; readonly isInPlace: () => boolean; readonly undo: () => Promise<void> | void }
    | undefined;

  constructor(
    private readonly work: Work,
    private readonly job: ResizeJob,
  ) {}

  make(): Step {
    return this.job.target.declared ? this.inClusterFile() : this.inTerraformFiles();
  }

  undo(): Step {
    const undo = async (): Promise<void> => {
      const files = String(this.made?.files);
      try {
        await this.made?.undo();
        this.outcome = ` Its edit of ${files} is undone.`;
      } catch (error) {
        this.outcome = ` Its edit of ${files} may remain: ${messageOf(error)}`;
      }
    };
    return { ...once('undo the edit', 'answer', undo), when: () => this.made?.isInPlace() ?? false };
  }

  private inClusterFile(): Step {
    const { project } = this.work.session;
    const { target, goal } = this.job;
    const file = project.clusterFile;
    const wanted = (): string => (file ? withEdit(file, file.text, this.job) : '');
    return {
      name: 'edit cluster.yaml',
      limit: 'answer',
      when: () => wishOf(this.job) !== undefined,
      check: () => (wanted() === file?.text ? done(`${String(target.poolKey)} is ${goal.to}`) : missing('not edited')),
      act: () => {
        const before = file?.text ?? '';
        this.made = { files: 'cluster.yaml', isInPlace: () => file?.text !== before, undo: () => project.edit(before) };
        return project.edit(wanted());
      },
    };
  }

  private inTerraformFiles(): Step {
    const { target, editor, outage } = this.job;
    let isWhole = true;
    return {
      name: 'edit and prove',
      limit: 'plan',
      // A node that is out must come back whatever its configuration says. The verdict holds the two together.
      optional: outage === 'return',
      when: () => wishOf(this.job) !== undefined && (editor?.isWaiting(target.address) ?? false),
      check: () =>
        this.made
          ? done(
              `a plan shows that the edit of ${this.made.files} changes ${isWhole ? 'nothing else' : 'no other server or volume'}`,
            )
          : missing('not edited'),
      act: async () => {
        const written = await editor?.write(target.address);
        isWhole = written?.isWhole ?? true;
        if (written)
          this.made = { files: listed(written.files) || 'no file', isInPlace: () => true, undo: written.putBack };
      },
    };
  }
}
