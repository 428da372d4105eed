import { Paper, Table, Text } from "@mantine/core";

import { formatShare } from "@/features/models/figures";

import { formatCounts, formatInterval, type Rate } from "./measures";

/** A point on a chart never goes without its counts and its interval. */
export function RateTooltip({ title, rates }: { title: string; rates: [string, Rate][] }) {
  return (
    <Paper p="xs" bg="dark.6" shadow="md" withBorder>
      <Text size="xs" fw={550}>
        {title}
      </Text>
      <Table
        fz="xs"
        horizontalSpacing={4}
        verticalSpacing={1}
        withRowBorders={false}
        style={{ whiteSpace: "nowrap" }}
        data={{
          body: rates.map(([name, rate]) => [
            name,
            formatShare(rate.value),
            rate.total > 0 && formatInterval(rate),
            formatCounts(rate),
          ]),
        }}
      />
    </Paper>
  );
}
