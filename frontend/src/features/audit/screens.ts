import { IconHistory } from "@tabler/icons-react";

import type { Screen } from "@/app/screens";

export const screens: Screen[] = [
  {
    path: "/audit",
    roles: ["auditor"],
    load: () => import("./AuditPage").then((page) => page.AuditPage),
    nav: { label: "Audit trail", icon: IconHistory, order: 70 },
  },
];
