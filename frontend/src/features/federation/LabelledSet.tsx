import { Stack, Table, Text } from "@mantine/core";

import { api, type Schemas } from "@/api/client";
import { count, humanise, joined } from "@/components/format";

export function useLabelledSets() {
  return api.useQuery("get", "/api/v1/labelled-set/", {}, { refetchInterval: 20_000 });
}

const SPLITS = ["training", "calibration", "validation"] as const;
const COUNTS = ["cases", "patients", "cancers"] as const;

export function LabelledSets({ sets }: { sets: Schemas["LabelledSet"][] }) {
  const filled = sets.filter(
    (set) => set.unusable > 0 || SPLITS.some((split) => set[split].cases > 0),
  );
  const empty = sets.filter((set) => !filled.includes(set)).map(({ task }) => task);
  return (
    <Stack gap="sm">
      {filled.map((set) => (
        <Counts key={set.task} set={set} />
      ))}
      {filled.length === 0 ? (
        <Text size="sm" c="dimmed">
          Empty. Radiologists’ labels and pathology results collect here; phantoms never do.
        </Text>
      ) : (
        empty.length > 0 && (
          <Text size="xs" c="dimmed">
            No labels yet for {empty.join(" or ")}.
          </Text>
        )
      )}
    </Stack>
  );
}

function Counts({ set }: { set: Schemas["LabelledSet"] }) {
  return (
    <div>
      <Table
        horizontalSpacing={0}
        verticalSpacing={3}
        withRowBorders={false}
        layout="fixed"
        aria-label={`Labelled ${set.task} cases`}
      >
        <Table.Thead>
          <Table.Tr>
            <Table.Th w="40%" fz="sm" c="bright">
              {humanise(set.task)}
            </Table.Th>
            {COUNTS.map((name) => (
              <Table.Th key={name} ta="right">
                {humanise(name)}
              </Table.Th>
            ))}
          </Table.Tr>
        </Table.Thead>
        <Table.Tbody>
          {SPLITS.map((split) => (
            <Table.Tr key={split}>
              <Table.Td>{humanise(split)}</Table.Td>
              {COUNTS.map((name) => (
                <Table.Td key={name} ta="right">
                  {set[split][name].toLocaleString("en")}
                </Table.Td>
              ))}
            </Table.Tr>
          ))}
        </Table.Tbody>
      </Table>
      <Text size="xs" c="dimmed" mt={4}>
        {joined(
          count(set.new_labels, "new training label"),
          `${set.flagged} flagged`,
          set.imported > 0 && `${set.imported} imported`,
        )}
      </Text>
      {set.unusable > 0 && (
        <Text size="xs" c="dimmed">
          {set.unusable} more would calibrate or validate, but are not independent of the model.
        </Text>
      )}
    </div>
  );
}
