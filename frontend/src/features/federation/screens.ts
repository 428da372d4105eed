import { IconAffiliate } from "@tabler/icons-react";

import type { Screen } from "@/app/screens";

export const screens: Screen[] = [
  {
    path: "/federation",
    roles: ["federation_admin"],
    load: () => import("./FederationPage").then((page) => page.FederationPage),
    nav: { label: "Federation", icon: IconAffiliate, order: 40 },
  },
];
