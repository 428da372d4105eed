import { IconMicroscope } from "@tabler/icons-react";

import type { Screen } from "@/app/screens";

export const screens: Screen[] = [
  {
    path: "/pathology",
    roles: ["radiologist"],
    load: () => import("./PathologyPage").then((page) => page.PathologyPage),
    nav: { label: "Pathology", icon: IconMicroscope, order: 20 },
  },
];
