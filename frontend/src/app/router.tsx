import { createBrowserRouter } from "react-router";

import { Loading } from "@/components/Loaded";
import { Gate } from "@/features/account/Gate";

import { Crashed, Home, NotFound, Restricted } from "./fallbacks";
import { screens } from "./screens";
import { Shell } from "./Shell";

export const router = createBrowserRouter([
  {
    element: (
      <Gate>
        <Shell />
      </Gate>
    ),
    HydrateFallback: Loading,
    ErrorBoundary: Crashed,
    children: [
      { index: true, Component: Home },
      { path: "setup", Component: Home },
      ...screens.map(({ path, roles, load }) => ({
        path,
        ErrorBoundary: Crashed,
        lazy: async () => ({ element: <Restricted roles={roles} screen={await load()} /> }),
      })),
      { path: "*", Component: NotFound },
    ],
  },
]);
