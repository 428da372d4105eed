import { Button } from "@mantine/core";
import { IconAlertTriangle, IconLock, IconMapOff } from "@tabler/icons-react";
import type { ComponentType } from "react";
import { Link, Navigate } from "react-router";

import { Empty } from "@/components/Empty";
import { type Role, useUser } from "@/features/account/session";

import { navigationFor } from "./screens";

const toStart = (
  <Button component={Link} to="/" variant="default">
    Go to the start
  </Button>
);

export function Home() {
  const [first] = navigationFor(useUser());
  if (first) return <Navigate to={first.path} replace />;
  return (
    <Empty icon={IconLock} title="Your account has no role yet">
      An administrator can give it one.
    </Empty>
  );
}

export function Restricted({ roles, screen: Screen }: { roles: Role[]; screen: ComponentType }) {
  if (useUser().has(...roles)) return <Screen />;
  return (
    <Empty icon={IconLock} title="This page is not open to your roles" actions={toStart}>
      An administrator can change them.
    </Empty>
  );
}

export function NotFound() {
  return <Empty icon={IconMapOff} title="There is no such page" actions={toStart} />;
}

export function Crashed() {
  const reload = <Button onClick={() => location.reload()}>Reload</Button>;
  return (
    <Empty icon={IconAlertTriangle} color="red" title="This page stopped working" actions={reload}>
      What you saved is safe. The connection may have dropped, or the server been updated.
    </Empty>
  );
}
