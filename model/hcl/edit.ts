/** Something for the operator to write in Terraform files of their own. */
export interface HclEdit {
  /** The place, and what to do there. */
  readonly where: string;
  readonly hcl: string;
  readonly note?: string;
}

/** A server of the configuration, and the type that it is to have. */
export interface Wish {
  readonly address: string;
  readonly configured: string;
  readonly wanted: string;
}

/** All but the HCL itself is a comment, so an edit can be pasted whole. */
export function describeEdits(edits: readonly HclEdit[]): string {
  return edits.map(({ where, hcl, note }) => `# ${where}:\n${note ? `# ${note}\n` : ''}${hcl}`).join('\n\n');
}

/** A string, number, boolean or list of them. In a string, HCL would take `${` and `%{` for templates. */
export function literal(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(literal).join(', ')}]`;
  return JSON.stringify(value).replace(/([$%])\{/g, '$1$1{');
}

/** Aligned as `terraform fmt` does it. */
export function attributeLines(attributes: Readonly<Record<string, unknown>>): string[] {
  const width = Math.max(...Object.keys(attributes).map((name) => name.length));
  return Object.entries(attributes).map(([name, value]) => `${name.padEnd(width)} = ${literal(value)}`);
}

export function isChange({ configured, wanted }: Wish): boolean {
  return configured !== wanted;
}
