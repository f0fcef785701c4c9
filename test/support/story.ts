/** One part of a long test. If it fails, the error says which. */
export async function part(title: string, tell: () => Promise<unknown>): Promise<void> {
  try {
    await tell();
  } catch (error) {
    if (error instanceof Error) error.message = `In "${title}": ${error.message}`;
    throw error;
  }
}
