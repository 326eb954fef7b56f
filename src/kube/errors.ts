// Reasons of the client's own, beside those that the server gives.
export const TOO_LARGE = "ResponseTooLarge";
export const MALFORMED = "MalformedResponse";
export const INVALID_NAME = "InvalidName";
export const NO_CREDENTIALS = "NoCredentials";
export const WRITES_BARRED = "WritesBarred";

export class ApiError extends Error {
  override readonly name = "ApiError";
  /** The server's word for it, such as `AlreadyExists`. */
  readonly reason?: string;
  readonly retryAfterMs?: number;

  constructor(
    /** The HTTP status, or 0 when there was no usable answer. A write that fails with 0 may still have happened. */
    readonly status: number,
    message: string,
    details: { reason?: string; retryAfterMs?: number; cause?: unknown } = {},
  ) {
    super(message, details.cause === undefined ? undefined : { cause: details.cause });
    this.reason = details.reason;
    this.retryAfterMs = details.retryAfterMs;
  }
}

/** No kubeconfig, or one that cannot be used. The message is for the user. */
export class ConfigError extends Error {
  override readonly name = "ConfigError";
}

export function isStatus(error: unknown, ...codes: number[]): error is ApiError {
  return error instanceof ApiError && codes.includes(error.status);
}

export function messageOf(error: unknown): string {
  // Node reports a host that refuses on each of its addresses as an AggregateError with no message.
  if (error instanceof AggregateError && !error.message) return error.errors.map(messageOf).join("; ");
  return error instanceof Error ? error.message : String(error);
}

/** The API's `Status` object, as the body of an error or in a watch's ERROR event. */
export interface Status {
  code?: number;
  message?: string;
  reason?: string;
  details?: { retryAfterSeconds?: number };
}

export function errorOfStatus(code: number, status: Status, retryAfterMs?: number): ApiError {
  const seconds = status.details?.retryAfterSeconds;
  return new ApiError(code, status.message || `the API server answered ${code}`, {
    reason: status.reason,
    retryAfterMs: retryAfterMs ?? (seconds === undefined ? undefined : seconds * 1000),
  });
}

/** For `catch`: an answer with one of these statuses gives undefined, and any other error is thrown on. */
export function ignoring(...codes: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!isStatus(error, ...codes)) throw error;
  };
}
