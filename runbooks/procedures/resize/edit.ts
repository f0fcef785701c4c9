import type { ClusterSource } from '../../../clients/project/port.js';
import { messageOf } from '../../../model/util/errors.js';
import type { Work } from '../../engine/procedure.js';
import { done, missing, once, type Step } from '../../engine/runner.js';
import type { ResizeJob } from './jobs.js';

export function withEdit(file: ClusterSource, text: string, { target, goal }: ResizeJob): string {
  return goal.needsEdit && target.declared ? file.withType(text, target.declared, goal.to) : text;
}

/** One node's edit of cluster.yaml, which can be taken back. */
export class TypeEdit {
  /** What became of it after a failure, as a sentence. */
  outcome = '';
  private textBefore: string | undefined;

  constructor(
    private readonly work: Work,
    private readonly job: ResizeJob,
  ) {}

  make(): Step {
    const { project } = this.work.session;
    const { target, goal } = this.job;
    const file = project.clusterFile;
    const wanted = (): string => (file ? withEdit(file, file.text, this.job) : '');
    return {
      name: 'edit cluster.yaml',
      limit: 'answer',
      when: () => goal.needsEdit && target.declared !== undefined,
      check: () => (wanted() === file?.text ? done(`${String(target.poolKey)} is ${goal.to}`) : missing('not edited')),
      act: () => {
        this.textBefore = file?.text;
        return project.edit(wanted());
      },
    };
  }

  undo(): Step {
    const { project } = this.work.session;
    const undo = async (): Promise<void> => {
      this.outcome = await project.edit(this.textBefore ?? '').then(
        () => ' Its edit of cluster.yaml is undone.',
        (error: unknown) => ` Its edit of cluster.yaml may remain: ${messageOf(error)}`,
      );
    };
    const when = (): boolean => this.textBefore !== undefined && this.textBefore !== project.clusterFile?.text;
    return { ...once('undo the edit', 'answer', undo), when };
  }
}
