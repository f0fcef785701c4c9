import type { z } from 'zod';

const STATUS_OF = {
  json_error: 400,
  unauthorized: 401,
  token_readonly: 401,
  resource_limit_exceeded: 403,
  not_found: 404,
  method_not_allowed: 405,
  conflict: 409,
  uniqueness_error: 409,
  resource_unavailable: 412,
  already_in_placement_group: 422,
  firewall_already_applied: 422,
  invalid_input: 422,
  invalid_server_type: 422,
  ip_not_available: 422,
  must_be_unassigned: 422,
  no_subnet_available: 422,
  placement_error: 422,
  resource_in_use: 422,
  server_already_attached: 422,
  server_not_attached_to_network: 422,
  server_not_stopped: 422,
  service_error: 422,
  locked: 423,
  protected: 423,
  rate_limit_exceeded: 429,
  server_error: 500,
  unavailable: 503,
  timeout: 504,
} as const;

/** A refusal, as the API words it. */
export class ApiError extends Error {
  readonly status: number;

  constructor(
    readonly code: keyof typeof STATUS_OF,
    message: string,
    readonly details: object | null = null,
  ) {
    super(message);
    this.status = STATUS_OF[code];
  }
}

export function invalidInput(field: string, message: string): ApiError {
  return new ApiError('invalid_input', `invalid input in field '${field}'`, {
    fields: [{ name: field, messages: [message] }],
  });
}

export function parse<T>(schema: z.ZodType<T>, input: unknown): T {
  const result = schema.safeParse(input);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw invalidInput(String(issue?.path[0] ?? 'body'), issue?.message ?? 'is not valid');
}
