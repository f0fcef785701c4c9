/** The lab was asked for something that makes no sense, and has changed nothing. */
export class LabUsageError extends Error {}

export function describeError(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
