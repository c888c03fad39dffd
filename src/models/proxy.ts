import type { Environment } from "../core/environment.ts";
import { messageOf } from "../core/errors.ts";
import { ModelError } from "../core/model.ts";
import { type HttpProxy, proxyFor } from "../workspace/proxy.ts";

export async function proxyTo(url: URL, env: Environment): Promise<HttpProxy | undefined> {
  try {
    return await proxyFor(url, env);
  } catch (error) {
    throw new ModelError("invalid_request", messageOf(error));
  }
}
