import type { Screen } from "@/app/screens";
import { CLINICAL } from "@/features/account/session";

export const screens: Screen[] = [
  {
    path: "/studies/:id",
    roles: CLINICAL,
    load: () => import("./RoomPage").then((page) => page.RoomPage),
  },
];
