import { createTwoFilesPatch, FILE_HEADERS_ONLY } from 'diff';

/** As `git diff` shows it, without a final line break. Empty when nothing differs. */
export function unifiedDiff(fileName: string, before: string, after: string): string {
  if (before === after) return '';
  const options = { context: 3, headerOptions: FILE_HEADERS_ONLY };
  const patch = createTwoFilesPatch(`a/${fileName}`, `b/${fileName}`, before, after, undefined, undefined, options);
  return patch.replace(/\r?\n$/, '');
}
