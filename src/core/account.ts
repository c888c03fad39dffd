import { userInfo } from "node:os";

/** The operating system's account, for the audit trail. */
export function accountName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container's user may have no name.
    return `uid ${process.getuid?.()}`;
  }
}
