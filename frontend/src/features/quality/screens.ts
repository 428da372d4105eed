import { IconChartDots } from "@tabler/icons-react";

import type { Screen } from "@/app/screens";

import { DriftMark } from "./DriftMark";

export const screens: Screen[] = [
  {
    path: "/quality",
    roles: ["radiologist", "federation_admin"],
    load: () => import("./QualityPage").then((page) => page.QualityPage),
    nav: { label: "Quality", icon: IconChartDots, order: 55, mark: DriftMark },
  },
];
