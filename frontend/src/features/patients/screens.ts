import { IconUserSearch } from "@tabler/icons-react";

import type { Screen } from "@/app/screens";
import { CLINICAL } from "@/features/account/session";

export const screens: Screen[] = [
  {
    path: "/patients",
    roles: CLINICAL,
    load: () => import("./PatientsPage").then((page) => page.PatientsPage),
    nav: { label: "Patients", icon: IconUserSearch, order: 15 },
  },
  {
    path: "/patients/:id",
    roles: CLINICAL,
    load: () => import("./PatientPage").then((page) => page.PatientPage),
  },
  {
    path: "/patients/:id/compare",
    roles: CLINICAL,
    load: () => import("./ComparePage").then((page) => page.ComparePage),
  },
];
