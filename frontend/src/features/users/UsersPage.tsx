import { Badge, Button, Table } from "@mantine/core";
import { IconPlus } from "@tabler/icons-react";
import { useState } from "react";

import { api } from "@/api/client";
import { formatMoment, NONE } from "@/components/format";
import { Loaded } from "@/components/Loaded";
import { Page } from "@/components/Page";
import { Panel } from "@/components/Panel";
import { RoleBadges } from "@/features/account/roles";
import type { User } from "@/features/account/session";
import { useKeys } from "@/keys/useKeys";

import { UserDialog } from "./UserDialog";

export function UsersPage() {
  const users = api.useQuery("get", "/api/v1/users/");
  const [editing, setEditing] = useState<{ user?: User } | null>(null);
  useKeys("Users", [{ keys: ["a"], label: "Add a user", run: () => setEditing({}) }]);
  return (
    <Page
      title="Users"
      description="An account is disabled, never deleted, so its reads and audit events keep their author."
      actions={
        <Button leftSection={<IconPlus size="1rem" />} onClick={() => setEditing({})}>
          Add user
        </Button>
      }
    >
      <Panel p={0}>
        <Loaded query={users}>
          {(rows) => (
            <Table
              data={{
                head: ["Username", "Name", "Roles", "Last sign-in", "Status", "Account"],
                body: rows.map((user) => [
                  user.username,
                  user.name || NONE,
                  <RoleBadges roles={user.roles} />,
                  formatMoment(user.last_login),
                  <Badge color={user.is_active ? "teal" : "gray"}>
                    {user.is_active ? "Active" : "Disabled"}
                  </Badge>,
                  <Button
                    variant="subtle"
                    size="compact-sm"
                    aria-label={`Edit ${user.username}`}
                    onClick={() => setEditing({ user })}
                  >
                    Edit
                  </Button>,
                ]),
              }}
            />
          )}
        </Loaded>
      </Panel>
      {editing && <UserDialog user={editing.user} onClose={() => setEditing(null)} />}
    </Page>
  );
}
