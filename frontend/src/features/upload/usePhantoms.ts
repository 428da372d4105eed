import { notifications } from "@mantine/notifications";

import { api } from "@/api/client";
import { count } from "@/components/format";

export function usePhantoms() {
  return api.useMutation("post", "/api/v1/studies/phantoms/", {
    onSuccess: ({ studies }) =>
      notifications.show({
        message: `${count(studies.length, "phantom")} in the worklist, marked as synthetic.`,
      }),
  });
}
