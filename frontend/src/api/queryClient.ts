import { notifications } from "@mantine/notifications";
import { MutationCache, QueryCache, QueryClient } from "@tanstack/react-query";

import { ApiError, messageOf } from "./errors";

export const SESSION = "/api/v1/session/";

/** A refusal may mean that the session ended; if so, the shell then asks for a sign-in. */
function checkSession(error: unknown) {
  if (error instanceof ApiError && (error.status === 401 || error.status === 403)) {
    void queryClient.invalidateQueries({ queryKey: ["get", SESSION] }, { cancelRefetch: false });
  }
}

export const queryClient: QueryClient = new QueryClient({
  defaultOptions: {
    queries: {
      // The server is on the hospital's network, which may well have no way to the internet.
      networkMode: "always",
      retry: (failures, error) => failures < 2 && error instanceof ApiError && error.status === 0,
    },
    mutations: { networkMode: "always" },
  },
  queryCache: new QueryCache({ onError: checkSession }),
  mutationCache: new MutationCache({
    // A write stays pending until the screen shows its effect.
    onSuccess: (_data, _variables, _context, mutation) =>
      mutation.meta?.refresh !== false && queryClient.invalidateQueries(),
    onError: (error, _variables, _context, mutation) => {
      checkSession(error);
      if (mutation.meta?.inline) return;
      const message = messageOf(error);
      notifications.show({
        id: message,
        color: "red",
        message,
        autoClose: !mutation.meta?.lasting && 8000,
      });
    },
  }),
});
