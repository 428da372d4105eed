import { IconListDetails } from "@tabler/icons-react";

import type { Screen } from "@/app/screens";
import { CLINICAL } from "@/features/account/session";

export const screens: Screen[] = [
  {
    path: "/worklist",
    roles: CLINICAL,
    load: () => import("./WorklistPage").then((page) => page.WorklistPage),
    nav: { label: "Worklist", icon: IconListDetails, order: 10 },
  },
];
