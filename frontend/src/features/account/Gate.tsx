import type { ReactNode } from "react";

import { api } from "@/api/client";
import { SESSION } from "@/api/queryClient";
import { Loaded } from "@/components/Loaded";

import { FirstAccount, SignIn } from "./entrance";
import { UserContext } from "./session";

/** Shows its children only to a signed-in user. The address is kept through a sign-in. */
export function Gate({ children }: { children: ReactNode }) {
  return (
    <Loaded query={api.useQuery("get", SESSION)}>
      {({ user, setup_needed }) => {
        if (user) return <UserContext value={user}>{children}</UserContext>;
        return setup_needed ? <FirstAccount /> : <SignIn />;
      }}
    </Loaded>
  );
}
