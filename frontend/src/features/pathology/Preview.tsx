import { Anchor, Badge, Button, Group, NativeSelect, Pagination, Table, Text } from "@mantine/core";
import { useState } from "react";
import { Link } from "react-router";

import { api, type Schemas } from "@/api/client";
import { count, formatDate, humanise, joined, NONE } from "@/components/format";
import { Panel } from "@/components/Panel";
import { modalityName, sideName } from "@/features/worklist/labels";
import { Key } from "@/keys/Key";
import { useKeys } from "@/keys/useKeys";

type Row = Schemas["PathologyRow"];

const PAGE = 50;

// In the order shown: what needs a decision is on top.
const STATUSES: Record<Row["status"], { label: string; color: string }> = {
  ambiguous: { label: "To choose", color: "yellow" },
  invalid: { label: "Not understood", color: "red" },
  unmatched: { label: "No match", color: "red" },
  matched: { label: "Matched", color: "teal" },
  already_recorded: { label: "Already recorded", color: "gray" },
};

function describe({
  patient_name,
  date,
  modality,
  number,
  laterality,
}: Schemas["Candidate"]): string {
  return joined(
    patient_name,
    formatDate(date),
    modalityName(modality),
    sideName(laterality),
    `finding ${number}`,
  );
}

export function Preview({
  rows,
  onRecorded,
}: {
  rows: Row[];
  onRecorded: (recorded: number) => void;
}) {
  const [chosen, setChosen] = useState<Record<number, string>>({});
  const [page, setPage] = useState(1);
  const record = api.useMutation("post", "/api/v1/pathology/", {
    onSuccess: ({ recorded }) => onRecorded(recorded),
  });
  const entries = rows.flatMap(({ line, status, value, finding, side, result }) => {
    const target = status === "matched" ? finding : chosen[line];
    return target && value
      ? [{ finding: target, value, side: side as "L" | "R" | "", note: result }]
      : [];
  });
  const ready = entries.length > 0 && !record.isPending;
  const submit = () => record.mutate({ body: { entries } });
  useKeys("Pathology", [ready && { keys: ["r"], label: "Record the results", run: submit }]);
  const groups = Object.entries(STATUSES).map(([status, look]) => ({
    ...look,
    rows: rows.filter((row) => row.status === status),
  }));

  function target(row: Row) {
    if (row.status === "ambiguous" && row.candidates.length > 0) {
      const options = row.candidates.map((each) => ({
        value: each.finding,
        label: describe(each),
      }));
      return (
        <NativeSelect
          aria-label={`Finding for line ${row.line}`}
          size="xs"
          data={[{ value: "", label: "Leave out" }, ...options]}
          value={chosen[row.line] ?? ""}
          onChange={(event) => setChosen({ ...chosen, [row.line]: event.currentTarget.value })}
        />
      );
    }
    const match = row.candidates.find(({ finding }) => finding === row.finding);
    return (
      match && (
        <Anchor component={Link} to={`/studies/${match.study}`} target="_blank" size="sm">
          {describe(match)}
        </Anchor>
      )
    );
  }

  return (
    <>
      <Group justify="space-between">
        <Text size="sm" role="status">
          {joined(
            count(rows.length, "row"),
            ...groups.map(
              (group) =>
                group.rows.length > 0 && `${group.rows.length} ${group.label.toLowerCase()}`,
            ),
          )}
        </Text>
        <Button
          rightSection={<Key name="r" hint />}
          disabled={entries.length === 0}
          loading={record.isPending}
          onClick={submit}
        >
          Record {count(entries.length, "result")}
        </Button>
      </Group>
      <Panel p={0}>
        <Table
          data={{
            head: ["Line", "Patient", "Side", "As written", "Class", "Status", "Finding"],
            body: groups
              .flatMap((group) => group.rows)
              .slice((page - 1) * PAGE, page * PAGE)
              .map((row) => [
                row.line,
                joined(row.patient, row.accession) || NONE,
                sideName(row.side) || row.side || NONE,
                row.result,
                row.value ? humanise(row.value) : NONE,
                <Badge color={STATUSES[row.status].color} miw="max-content">
                  {STATUSES[row.status].label}
                </Badge>,
                <>
                  {target(row)}
                  <Text size="xs" c="dimmed">
                    {row.message}
                  </Text>
                </>,
              ]),
          }}
        />
      </Panel>
      <Pagination
        total={Math.ceil(rows.length / PAGE)}
        value={page}
        onChange={setPage}
        withControls={false}
        hideWithOnePage
        size="sm"
        ml="auto"
      />
    </>
  );
}
