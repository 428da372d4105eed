import { Button, Code, CopyButton, Group, Stack, Table, Text, TextInput } from "@mantine/core";
import { IconKey, IconPlus } from "@tabler/icons-react";
import { useState } from "react";

import { api } from "@/api/client";
import { Empty } from "@/components/Empty";
import { formatMoment } from "@/components/format";
import { FormDialog } from "@/components/FormDialog";
import { Loaded } from "@/components/Loaded";
import { Page } from "@/components/Page";
import { Panel } from "@/components/Panel";
import { useKeys } from "@/keys/useKeys";

import { RoleBadges, RolePicker } from "./roles";
import { type Role, useUser } from "./session";

interface Credentials {
  client_id: string;
  client_secret: string;
}

export function ClientsPage() {
  const clients = api.useQuery("get", "/api/v1/clients/");
  const [adding, setAdding] = useState(false);
  const [made, setMade] = useState<Credentials | null>(null);
  const [revoking, setRevoking] = useState<{ client_id: string; name: string } | null>(null);
  const revoke = api.useMutation("delete", "/api/v1/clients/{client_id}/", {
    meta: { inline: true },
    onSuccess: () => {
      setRevoking(null);
      setMade(null);
    },
  });
  useKeys("API clients", [{ keys: ["a"], label: "Add a client", run: () => setAdding(true) }]);
  return (
    <Page
      title="API clients"
      description="A program acts in your name, with the roles that you lend it, through OAuth 2.0 tokens."
      actions={
        <Button leftSection={<IconPlus size="1rem" />} onClick={() => setAdding(true)}>
          Add client
        </Button>
      }
    >
      {made && <Secret {...made} />}
      <Panel p={0}>
        <Loaded query={clients}>
          {(rows) =>
            rows.length === 0 ? (
              <Empty icon={IconKey} title="No clients">
                Add one for each script or system that calls the API.
              </Empty>
            ) : (
              <Table
                data={{
                  head: ["Name", "Client id", "Roles", "Created", "Access"],
                  body: rows.map((row) => [
                    row.name,
                    <Code>{row.client_id}</Code>,
                    <RoleBadges roles={row.roles} />,
                    formatMoment(row.created),
                    <Button
                      variant="subtle"
                      color="red"
                      size="compact-sm"
                      onClick={() => setRevoking(row)}
                    >
                      Revoke
                    </Button>,
                  ]),
                }}
              />
            )
          }
        </Loaded>
      </Panel>
      {adding && <AddDialog onMade={setMade} onClose={() => setAdding(false)} />}
      {revoking && (
        <FormDialog
          title={`Revoke ${revoking.name}?`}
          action="Revoke"
          danger
          mutation={revoke}
          onClose={() => setRevoking(null)}
          onSubmit={() => revoke.mutate({ params: { path: { client_id: revoking.client_id } } })}
        >
          <Text size="sm">Its tokens stop working at once, and it can get no others.</Text>
        </FormDialog>
      )}
    </Page>
  );
}

function AddDialog({
  onMade,
  onClose,
}: {
  onMade: (made: Credentials) => void;
  onClose: () => void;
}) {
  const [roles, setRoles] = useState<Role[]>([]);
  const add = api.useMutation("post", "/api/v1/clients/", {
    meta: { inline: true },
    onSuccess: (made) => {
      onMade(made);
      onClose();
    },
  });
  return (
    <FormDialog
      title="Add a client"
      action="Add"
      disabled={roles.length === 0}
      mutation={add}
      onClose={onClose}
      onSubmit={(field) => add.mutate({ body: { name: field("name"), roles } })}
    >
      <TextInput label="Name" name="name" required data-autofocus />
      <RolePicker offered={useUser().roles} value={roles} onChange={setRoles} />
    </FormDialog>
  );
}

function Secret({ client_id, client_secret }: Credentials) {
  const command = `curl -u ${client_id}:${client_secret} -d grant_type=client_credentials ${location.origin}/oauth/token/`;
  return (
    <Panel title="Keep this secret: it is shown only once">
      <Stack gap="xs">
        <Group gap="xs" wrap="nowrap">
          <Code aria-label="Client secret" role="note" style={{ overflowWrap: "anywhere" }}>
            {client_secret}
          </Code>
          <CopyButton value={client_secret}>
            {({ copied, copy }) => (
              <Button variant="default" size="compact-sm" flex="none" onClick={copy}>
                {copied ? "Copied" : "Copy"}
              </Button>
            )}
          </CopyButton>
        </Group>
        <Text size="sm" c="dimmed">
          The program trades it for a short-lived token:
        </Text>
        <Code block style={{ whiteSpace: "pre-wrap", overflowWrap: "anywhere" }}>
          {command}
        </Code>
      </Stack>
    </Panel>
  );
}
