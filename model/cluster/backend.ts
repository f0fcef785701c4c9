import { UsageError } from '../util/errors.js';
import { didYouMean } from '../util/suggest.js';
import { cluster } from './shape.js';

export type BackendSettings = Readonly<Record<string, unknown>>;

/** A Terraform backend as cluster.yaml has it: one type, with its settings. */
export type Backend = Readonly<Record<string, BackendSettings>>;

/** The backends that Terraform and OpenTofu share, each with the settings that no environment variable can give. */
const REQUIRED: Readonly<Record<string, readonly string[]>> = {
  azurerm: ['storage_account_name', 'container_name', 'key'],
  consul: ['path'],
  cos: ['bucket'],
  gcs: ['bucket'],
  http: [],
  kubernetes: ['secret_suffix'],
  oss: ['bucket'],
  pg: [],
  remote: [],
  s3: ['bucket', 'key'],
};

/** The schema of cluster.yaml knows the commonest secrets. These are the other forms that one takes. */
const SECRET_KEY = /(password|_token|private_key\w*|encryption_key|customer_key|http_auth|access_key)$/i;
const SECRET_VALUE = /:\/\/[^/@]*:[^/@]*@|\bpassword=/i;

/** Checks a backend for a new project. No message quotes a value, because that could be a secret. */
export function checkedBackend(type: string, settings: BackendSettings): Backend {
  const types = Object.keys(REQUIRED);
  if (!types.includes(type)) {
    throw new UsageError(
      `--backend must be one of ${types.join(', ')}.${didYouMean(type, types)} Nothing was written.`,
    );
  }
  const secret = Object.entries(settings).find(
    ([key, value]) =>
      SECRET_KEY.test(key) ||
      SECRET_VALUE.test(JSON.stringify(value)) ||
      !cluster.shape.backend.safeParse({ [type]: { [key.toLowerCase()]: '' } }).success,
  );
  if (secret) {
    throw new UsageError(
      `The backend setting ${secret[0]} holds a secret, and cluster.yaml is committed. Use the backend's environment variable for it. Nothing was written.`,
    );
  }
  const missing = REQUIRED[type]?.filter((key) => !settings[key]) ?? [];
  if (missing.length > 0) {
    const flags = missing.map((key) => `--backend-config ${key}=VALUE`).join(' ');
    throw new UsageError(`The ${type} backend needs more settings. Add ${flags}. Nothing was written.`);
  }
  // S3 takes no lock unless it is asked to, and the lock is how a resize notices a deploy.
  return { [type]: type === 's3' && !('dynamodb_table' in settings) ? { use_lockfile: true, ...settings } : settings };
}

/** Reads `KEY=VALUE` pairs. A dotted key, such as `endpoints.s3`, names a setting inside a map. */
export function parseBackendSettings(pairs: readonly string[]): BackendSettings {
  const settings = new Map<string, unknown>();
  for (const pair of pairs) {
    const [, key, inner, text] = /^([a-z]\w*)(?:\.([\w-]+))?=(.*)$/is.exec(pair) ?? [];
    if (key === undefined || text === undefined) throw new UsageError('Each --backend-config must be KEY=VALUE.');
    const value = text === 'true' || text === 'false' ? text === 'true' : text;
    const earlier = settings.get(key);
    settings.set(key, inner === undefined ? value : { ...(typeof earlier === 'object' && earlier), [inner]: value });
  }
  return Object.fromEntries(settings);
}
