import type { Environment } from "../core/environment.ts";
import { messageOf } from "../core/errors.ts";
import { ModelError } from "../core/model.ts";
import { proxyFor } from "../workspace/proxy.ts";
import type { Route } from "./http.ts";

export async function routeTo(url: URL, env: Environment): Promise<Route> {
  try {
    return { url, proxy: await proxyFor(url, env) };
  } catch (error) {
    throw new ModelError("invalid_request", messageOf(error));
  }
}
