export interface SourceFile {
  /** Its path from the root module's directory. For a value that is given, the words for where it is given. */
  readonly name: string;
  readonly text: string;
  /**
   * `root` is the root module and its variable files, and `module` is a module in a directory below it. A `foreign`
   * file was downloaded or is outside that directory, where other root modules may use it, so our plan could not verify
   * an edit of it. A `given` one is not a file, but `NAME = VALUE` for a flag or an environment variable.
   */
  readonly owner: 'root' | 'module' | 'foreign' | 'given';
  /** How a `given` value is set, up to its name. */
  readonly prefix?: string;
}

/** A file's text, before and after an edit. */
export interface Rewrite {
  readonly file: SourceFile;
  readonly text: string;
}

/** Where a configuration and its variables' values are written. Each file is read once. */
export interface Places {
  /** The root module's are in `.`. Override files come last. */
  configurationFiles(directory: string): readonly SourceFile[];
  /** In Terraform's order: a later one wins. */
  readonly variableFiles: readonly SourceFile[];
  /** Terragrunt's file, and its `inputs` with all that it includes. They override only a variable's default. */
  readonly inputs?: { readonly file: SourceFile; readonly values: Readonly<Record<string, unknown>> };
  /** The directory into which `init` has put a module, by its calls' labels joined with dots. */
  installed(key: string): string | undefined;
  dataFile(name: string): SourceFile | undefined;
  pathOf(file: SourceFile): string;
  /**
   * Writes all files or none, and returns a function that undoes it. Unless `keep` is set, it is also undone when the
   * process exits.
   */
  save(rewrites: readonly Rewrite[], options: { readonly keep: boolean }): () => void;
  /** What `save` would write, and where. */
  encode(rewrite: Rewrite): { readonly path: string; readonly content: Uint8Array };
}
