import { Group, Stack, Text, ThemeIcon } from "@mantine/core";
import type { Icon } from "@tabler/icons-react";
import type { ReactNode } from "react";

interface Props {
  icon: Icon;
  title: string;
  color?: string;
  actions?: ReactNode;
  children?: ReactNode;
}

/** Fills the place of content that is not there, and says what to do about it. */
export function Empty({ icon: Icon, title, color = "gray", actions, children }: Props) {
  return (
    <Stack align="center" gap={6} py="4rem" px="md" ta="center">
      <ThemeIcon variant="light" color={color} size="3rem" radius="xl" mb={6}>
        <Icon size="1.5rem" stroke={1.5} />
      </ThemeIcon>
      <Text fw={600} size="lg">
        {title}
      </Text>
      <Text c="dimmed" size="sm" maw="28rem" component="div">
        {children}
      </Text>
      {actions && (
        <Group gap="xs" mt="sm">
          {actions}
        </Group>
      )}
    </Stack>
  );
}
