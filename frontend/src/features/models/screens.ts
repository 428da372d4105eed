import { IconCube } from "@tabler/icons-react";

import type { Screen } from "@/app/screens";
import { EVERY_ROLE } from "@/features/account/session";

export const screens: Screen[] = [
  {
    path: "/models",
    roles: ["federation_admin"],
    load: () => import("./ModelsPage").then((page) => page.ModelsPage),
    nav: { label: "Models", icon: IconCube, order: 50 },
  },
  {
    path: "/models/:id",
    roles: EVERY_ROLE,
    load: () => import("./CardPage").then((page) => page.CardPage),
  },
];
