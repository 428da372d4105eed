import { Group, SimpleGrid, Text } from "@mantine/core";

import type { Schemas } from "@/api/client";
import { Panel } from "@/components/Panel";
import { formatShare } from "@/features/models/figures";

import { useFilters } from "./filters";
import { formatCounts, formatInterval, type Measure, MEASURES, rateOf } from "./measures";

const HEADLINES: Measure[] = [
  "sensitivity",
  "specificity",
  "missed",
  "indeterminate",
  "uncertain",
  "refused",
];

export function Headlines({ rates }: { rates: Schemas["Rates"] }) {
  const { query } = useFilters();
  return (
    <SimpleGrid cols={{ base: 3, md: 6 }}>
      {HEADLINES.map((measure) => {
        const { title, of, means } = MEASURES[measure];
        const rate = rateOf(rates, measure, !!query.version);
        return (
          <Panel key={measure} p="sm" aria-label={title}>
            <Text size="sm" fw={550} title={means}>
              {title}
            </Text>
            <Group gap={8} align="baseline" wrap="nowrap">
              <Text fz="1.625rem" fw={600} c={rate.total ? "bright" : "dimmed"}>
                {formatShare(rate.value)}
              </Text>
              {rate.total > 0 && (
                <Text size="sm" c="dimmed" title="95% Wilson interval">
                  {formatInterval(rate)}
                </Text>
              )}
            </Group>
            <Text size="xs" c="dimmed">
              {rate.total ? `${formatCounts(rate)} ${of}` : `No ${of} to count`}
            </Text>
          </Panel>
        );
      })}
    </SimpleGrid>
  );
}
