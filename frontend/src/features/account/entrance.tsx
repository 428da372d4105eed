import { Button, Center, Code, Stack, Text, TextInput, Title } from "@mantine/core";
import { useDocumentTitle } from "@mantine/hooks";
import type { ReactNode } from "react";
import { useLocation } from "react-router";

import { api } from "@/api/client";
import { queryClient, SESSION } from "@/api/queryClient";
import { Brand } from "@/components/Brand";
import { fieldsOf } from "@/components/FormDialog";
import { FormError } from "@/components/Loaded";
import { Panel } from "@/components/Panel";

import { NewPassword } from "./NewPassword";

interface Props {
  title: string;
  onSubmit?: (field: (name: string) => string) => void;
  children: ReactNode;
}

function Entrance({ title, onSubmit, children }: Props) {
  useDocumentTitle(`${title} · BreastInsight`);
  return (
    <Center component="main" mih="100dvh" p="md">
      <Stack w="24rem" gap="xl" align="center" pb="8vh">
        <Brand size="xl" />
        <Panel w="100%" p="xl">
          <form
            onSubmit={(event) => {
              event.preventDefault();
              onSubmit?.(fieldsOf(event.currentTarget));
            }}
          >
            <Stack>
              <Title order={1}>{title}</Title>
              {children}
            </Stack>
          </form>
        </Panel>
      </Stack>
    </Center>
  );
}

export function SignIn() {
  const signIn = api.useMutation("post", SESSION, {
    meta: { inline: true },
    // Whoever's session ran out in this tab, nothing of theirs shows to the next user.
    onMutate: () => queryClient.removeQueries({ type: "inactive" }),
  });
  return (
    <Entrance
      title="Sign in"
      onSubmit={(field) =>
        signIn.mutate({ body: { username: field("username"), password: field("password") } })
      }
    >
      <TextInput
        label="Username"
        name="username"
        autoComplete="username"
        required
        withAsterisk={false}
        autoFocus
      />
      <TextInput
        label="Password"
        name="password"
        type="password"
        autoComplete="current-password"
        required
        withAsterisk={false}
      />
      <FormError error={signIn.error} />
      <Button type="submit" loading={signIn.isPending}>
        Sign in
      </Button>
    </Entrance>
  );
}

export function FirstAccount() {
  const token = useLocation().hash.slice(1);
  const create = api.useMutation("post", "/api/v1/setup/", { meta: { inline: true } });
  if (!token) {
    return (
      <Entrance title="No account exists yet">
        <Text size="sm" c="dimmed">
          To create the first, open the one-time link that the server printed when it started. It
          contains <Code>/setup#</Code>.
        </Text>
      </Entrance>
    );
  }
  return (
    <Entrance
      title="Create the first account"
      onSubmit={(field) =>
        create.mutate({
          body: {
            token,
            name: field("name"),
            username: field("username"),
            password: field("password"),
          },
        })
      }
    >
      <Text size="sm" c="dimmed">
        It holds every role, and can add other users.
      </Text>
      <TextInput
        label="Full name"
        name="name"
        description="As it appears on signed reports"
        autoComplete="name"
        autoFocus
      />
      <TextInput label="Username" name="username" autoComplete="username" required />
      <NewPassword label="Password" />
      <FormError error={create.error} />
      <Button type="submit" loading={create.isPending}>
        Create account
      </Button>
    </Entrance>
  );
}
