import type { ChartSeries } from "@mantine/charts";
import { Box, Center, ColorSwatch, Group, Text } from "@mantine/core";
import type { ReactNode } from "react";

const TICK = { fontSize: "0.75rem", fill: "currentColor" };

/** What every chart's grid and axes share. */
export const CHART = {
  tickLine: "none",
  strokeDasharray: 0,
  gridColor: "dark.5",
  gridProps: { syncWithTicks: true },
  xAxisProps: { tick: TICK, tickMargin: 8 },

  yAxisProps: {
    width: "auto",
    tickCount: 3,
    interval: 0,
    padding: { top: 6 },
    tick: TICK,
  },
} as const;

interface Props {
  title: string;
  /** Shown after the title: the figure that matters most. */
  latest?: string;
  /** For the legend. */
  series?: ChartSeries[];
  children: ReactNode;
}

export function Chart({ title, latest, series = [], children }: Props) {
  return (
    <Box component="figure" m={0} miw={0} aria-label={title}>
      <Group component="figcaption" justify="space-between" gap={4} mb="xs">
        <Text size="sm" fw={550}>
          {title}
        </Text>
        <Group gap="sm">
          {latest && (
            <Text size="sm" c="bright">
              {latest}
            </Text>
          )}
          {series.map(({ name, label, color = "" }) => (
            <Group key={name} gap={5}>
              <ColorSwatch
                size="0.5rem"
                withShadow={false}
                color={`var(--mantine-color-${color.replace(".", "-")})`}
              />
              <Text size="xs" c="dimmed">
                {label}
              </Text>
            </Group>
          ))}
        </Group>
      </Group>
      {children}
    </Box>
  );
}

/** Keeps a chart's place, and says why there is nothing to draw. */
export function NoChart({ h, children }: { h: string; children: string }) {
  return (
    <Center h={h} px="xl" ta="center" fz="sm" c="dimmed" bd="1px dashed var(--line)" bdrs="sm">
      {children}
    </Center>
  );
}
