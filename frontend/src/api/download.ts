import { notifications } from "@mantine/notifications";

import { send } from "./client";
import { messageOf } from "./errors";

/** Saves a file from the API. A refusal is shown, where a plain link would save it as the file. */
export async function download(
  url: string,
  filename: string,
  headers?: HeadersInit,
): Promise<void> {
  try {
    const href = URL.createObjectURL(await (await send(new Request(url, { headers }))).blob());
    Object.assign(document.createElement("a"), { href, download: filename }).click();
    URL.revokeObjectURL(href);
  } catch (error) {
    notifications.show({ color: "red", message: messageOf(error) });
  }
}
