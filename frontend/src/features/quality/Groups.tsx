import { Anchor, Table, Text } from "@mantine/core";

import type { Schemas } from "@/api/client";
import { NONE } from "@/components/format";
import { Panel } from "@/components/Panel";
import { formatShare } from "@/features/models/figures";

import { type Dimension, DIMENSIONS, groupName, useFilters } from "./filters";
import {
  formatCounts,
  formatInterval,
  type Measure,
  MEASURES,
  type Rate,
  rateOf,
} from "./measures";

const COLUMNS: Partial<Record<Measure, string>> = {
  sensitivity: "Sensitivity",
  specificity: "Specificity",
  missed: "Cancers missed",
  pathology_agreement: "With pathology",
  blind_agreement: "With blind reads",
  informed_agreement: "With informed reads",
  uncertain: "Uncertain",
  refused: "Refused",
};
const measures = Object.keys(COLUMNS) as Measure[];

export function Groups({ groups }: { groups: Schemas["QualityGroups"] }) {
  const { query, change } = useFilters();
  const note = (
    <Text size="xs" c="dimmed">
      With 95% Wilson intervals. Choose a group to narrow the page to it.
    </Text>
  );
  return (
    <Panel title="By group" actions={note}>
      <Table stickyHeader verticalSpacing={6} horizontalSpacing={8} aria-label="By group">
        <Table.Thead>
          <Table.Tr>
            <Table.Th bg="var(--surface)" pl={0} colSpan={2}>
              Group
            </Table.Th>
            <Table.Th bg="var(--surface)" ta="right" pr="lg">
              Findings
            </Table.Th>
            {measures.map((measure) => (
              <Table.Th key={measure} bg="var(--surface)" title={MEASURES[measure].means}>
                {COLUMNS[measure]}
              </Table.Th>
            ))}
          </Table.Tr>
        </Table.Thead>
        {(Object.keys(DIMENSIONS) as Dimension[]).map((dimension) => (
          <Table.Tbody
            key={dimension}
            style={{ borderTop: "1px solid var(--mantine-color-dark-4)" }}
          >
            {groups[dimension]
              .filter(({ name }) => name || dimension !== "version")
              .map(({ name, rates }, index, all) => (
                <Table.Tr key={name} bd="none">
                  {index === 0 && (
                    <Table.Th
                      scope="rowgroup"
                      rowSpan={all.length}
                      pl={0}
                      w="6.5rem"
                      fw={400}
                      c="dimmed"
                      style={{ verticalAlign: "top" }}
                    >
                      {DIMENSIONS[dimension]}
                    </Table.Th>
                  )}
                  <Table.Th scope="row">
                    <Anchor
                      component="button"
                      size="sm"
                      ta="left"
                      maw="16rem"
                      style={{ overflowWrap: "anywhere" }}
                      onClick={() => change({ [dimension]: name })}
                    >
                      {groupName(dimension, name)}
                    </Anchor>
                  </Table.Th>
                  <Table.Td ta="right" pr="lg">
                    {rates.refused.total.toLocaleString("en")}
                  </Table.Td>
                  {measures.map((measure) => (
                    <RateCell
                      key={measure}
                      rate={rateOf(rates, measure, dimension === "version" || !!query.version)}
                    />
                  ))}
                </Table.Tr>
              ))}
          </Table.Tbody>
        ))}
      </Table>
    </Panel>
  );
}

function RateCell({ rate }: { rate: Rate }) {
  if (rate.total === 0) return <Table.Td c="dimmed">{NONE}</Table.Td>;
  return (
    <Table.Td title={formatCounts(rate)} style={{ whiteSpace: "nowrap" }}>
      <Text span inherit display="inline-block" miw="2.25rem" pr={4}>
        {formatShare(rate.value)}
      </Text>
      <Text span size="xs" c="dimmed">
        {formatInterval(rate)}
      </Text>
    </Table.Td>
  );
}
