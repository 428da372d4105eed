import { Group, Paper, type PaperProps, Title } from "@mantine/core";
import type { ReactNode } from "react";

interface Props extends PaperProps {
  title?: string;
  actions?: ReactNode;
  children: ReactNode;
}

export function Panel({ title, actions, children, ...paper }: Props) {
  return (
    <Paper component="section" bg="var(--surface)" bd="1px solid var(--line)" p="md" {...paper}>
      {title && (
        <Group justify="space-between" mb="sm" wrap="nowrap">
          <Title order={2}>{title}</Title>
          {actions}
        </Group>
      )}
      {children}
    </Paper>
  );
}
