export type ErrorCode =
  | "invalid_option"
  | "invalid_rule"
  | "invalid_settings"
  | "invalid_answer"
  | "session_not_found"
  | "session_exists"
  | "session_held"
  | "session_closed"
  | "lease_lost"
  | "log_damaged"
  | "store_failed"
  | "request_not_found"
  | "already_settled"
  | "cannot_resume"
  | "task_not_found"
  | "mcp_failed"
  | "sandbox_unavailable";

/** The message names the cause and the cure; `code` is for programs. */
export class AssentError extends Error {
  override readonly name = "AssentError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
