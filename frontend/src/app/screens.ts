import type { Icon } from "@tabler/icons-react";
import type { ComponentType } from "react";

import type { Role, SignedIn } from "@/features/account/session";

export interface Screen {
  path: string;
  /** Who is shown the screen. The server checks every request for itself. */
  roles: Role[];
  load: () => Promise<ComponentType>;
  /** An entry in the header, lowest `order` first. A user starts on their first entry. */
  nav?: {
    label: string;
    icon: Icon;
    order: number;
    /** Shown after the label, to call for attention from any screen. */
    mark?: ComponentType;
  };
}

/** Each folder under features/ adds its screens by exporting them from its `screens.ts`. */
export const screens = Object.values(
  import.meta.glob<Screen[]>("../features/*/screens.ts", { eager: true, import: "screens" }),
).flat();

export function navigationFor(user: SignedIn) {
  return screens
    .flatMap(({ path, roles, nav }) => (nav && user.has(...roles) ? [{ path, ...nav }] : []))
    .sort((a, b) => a.order - b.order);
}
