import type { Screen } from "@/app/screens";

import { EVERY_ROLE } from "./session";

export const screens: Screen[] = [
  {
    path: "/api-clients",
    roles: EVERY_ROLE,
    load: () => import("./ClientsPage").then((page) => page.ClientsPage),
  },
];
