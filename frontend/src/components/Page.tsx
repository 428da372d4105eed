import { Box, Group, Stack, Text, Title } from "@mantine/core";
import { useDocumentTitle } from "@mantine/hooks";
import type { ReactNode } from "react";

interface Props {
  /** Also the tab's title, which browsers keep in their history: never a patient's name. */
  title: string;
  /** Shown on the page in the title's place. */
  heading?: string;
  description?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, heading = title, description, actions, children }: Props) {
  useDocumentTitle(`${title} · BreastInsight`);
  return (
    <Stack maw="100rem" mx="auto" px="xl" py="lg">
      <Group justify="space-between" wrap="nowrap">
        <Box>
          <Title order={1}>{heading}</Title>
          {description && (
            <Text c="dimmed" size="sm" mt={2} component="div">
              {description}
            </Text>
          )}
        </Box>
        <Group gap="xs" wrap="nowrap">
          {actions}
        </Group>
      </Group>
      {children}
    </Stack>
  );
}
