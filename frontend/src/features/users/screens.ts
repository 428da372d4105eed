import { IconUsers } from "@tabler/icons-react";

import type { Screen } from "@/app/screens";

export const screens: Screen[] = [
  {
    path: "/users",
    roles: ["administrator"],
    load: () => import("./UsersPage").then((page) => page.UsersPage),
    nav: { label: "Users", icon: IconUsers, order: 80 },
  },
];
