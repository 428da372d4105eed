import { IconChartDots } from "@tabler/icons-react";

import type { Screen } from "@/app/screens";

import { DriftMark } from "./DriftMark";

export const screens: Screen[] = [
  {
    path: "/quality",
    roles: ["radiologist"],
    load: () => import("./QualityPage").then((page) => page.QualityPage),
    nav: { label: "Quality", icon: IconChartDots, order: 30, mark: DriftMark },
  },
];
