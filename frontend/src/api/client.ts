import createFetchClient from "openapi-fetch";
import createQueryClient from "openapi-react-query";

import { ApiError } from "./errors";
import type { components, paths } from "./schema";

export type Schemas = components["schemas"];

export function csrfToken(): string {
  return /(?:^|; )csrftoken=([^;]*)/.exec(document.cookie)?.[1] ?? "";
}

/** `fetch` for this server: it signs the request, and throws an `ApiError` on any failure. */
export async function send(request: Request): Promise<Response> {
  request.headers.set("X-CSRFToken", csrfToken());
  const response = await fetch(request).catch((error: unknown) => {
    throw request.signal.aborted ? error : new ApiError(0);
  });
  if (!response.ok) throw new ApiError(response.status, await response.json().catch(() => null));
  return response;
}

export const client = createFetchClient<paths>({ fetch: send });
export const api = createQueryClient(client);

/** The body of a `client` call. It is always there, since `send` throws on a failure. */
export async function dataOf<Data>(call: Promise<{ data?: Data }>): Promise<Data> {
  return (await call).data as Data;
}
