import { Stack, Table, Text } from "@mantine/core";
import { IconChartLine } from "@tabler/icons-react";
import { keepPreviousData } from "@tanstack/react-query";
import { useEffect, useRef, useState } from "react";
import { useSearchParams } from "react-router";

import { api } from "@/api/client";
import { Empty } from "@/components/Empty";
import { formatMoment, humanise, joined } from "@/components/format";
import { LinkTable, RowLink } from "@/components/LinkRows";
import { FormError, Loaded } from "@/components/Loaded";
import { Pager } from "@/components/Pager";
import { Panel } from "@/components/Panel";

import { isLive, KINDS, type Run, RunBadge, useRun } from "./runs";
import { RunView } from "./RunView";

function usePageOfRuns(page: number) {
  return api.useQuery(
    "get",
    "/api/v1/runs/",
    { params: { query: { page, page_size: 10 } } },
    {
      placeholderData: keepPreviousData,
      refetchInterval: ({ state }) => (state.data?.results.some(isLive) ? 1000 : 3000),
    },
  );
}

/** The run that the address names, or else the one most worth a look, above the list of all. */
export function RunList() {
  const [page, setPage] = useState(1);
  const newest = usePageOfRuns(1);
  const listed = usePageOfRuns(page);
  const asked = Number(useSearchParams()[0].get("run"));
  const runs = newest.data?.results ?? [];
  const telling = runs.find(isLive) ?? runs.find(({ state }) => state !== "skipped") ?? runs[0];
  const shown = asked ? runs.find(({ id }) => id === asked) : telling;
  const top = useRef<HTMLDivElement>(null);
  useEffect(() => {
    top.current?.firstElementChild?.scrollIntoView({ block: "nearest" });
  }, [asked]);
  return (
    <Stack ref={top}>
      {/* Progress that has stopped arriving must not pass for live. */}
      {newest.data && <FormError error={newest.error} />}
      <Panel aria-label="Run">
        <Loaded query={newest}>
          {() => {
            if (shown) return <RunView run={shown} />;
            if (asked) return <OlderRun id={asked} />;
            return (
              <Empty icon={IconChartLine} title="No run yet">
                A run trains the active model further on this site’s labels, and offers the result
                as a candidate. Start one with Run now, or add a schedule.
              </Empty>
            );
          }}
        </Loaded>
      </Panel>
      {listed.data && listed.data.count > 0 && (
        <>
          <Panel p={0} style={{ overflow: "hidden" }}>
            <RunTable runs={listed.data.results} chosen={shown?.id ?? asked} />
          </Panel>
          <Pager of={listed.data} onPage={setPage} />
        </>
      )}
    </Stack>
  );
}

function OlderRun({ id }: { id: number }) {
  return <Loaded query={useRun(id)}>{(run) => <RunView run={run} />}</Loaded>;
}

function outcomeOf({ reason, candidate, records, rounds }: Run): string {
  if (reason) return reason;
  if (candidate) return `Made v${candidate.number}`;
  return rounds ? `${records.length} of ${rounds} rounds` : "";
}

function RunTable({ runs, chosen }: { runs: Run[]; chosen: number }) {
  return (
    <LinkTable aria-label="Runs">
      <Table.Thead>
        <Table.Tr>
          <Table.Th w="5.5rem">Run</Table.Th>
          <Table.Th w="9.5rem">Asked for</Table.Th>
          <Table.Th w="16.5rem">Model</Table.Th>
          <Table.Th w="6.5rem">State</Table.Th>
          <Table.Th>Outcome</Table.Th>
        </Table.Tr>
      </Table.Thead>
      <Table.Tbody>
        {runs.map((run) => (
          <Table.Tr
            key={run.id}
            aria-current={run.id === chosen}
            bg={run.id === chosen ? "dark.5" : undefined}
          >
            <Table.Td>
              <RowLink to={`?run=${run.id}`}>Run {run.id}</RowLink>
            </Table.Td>
            <Table.Td c="dimmed">{formatMoment(run.created_at)}</Table.Td>
            <Table.Td>{joined(humanise(run.task), KINDS[run.kind].toLowerCase())}</Table.Td>
            <Table.Td>
              <RunBadge state={run.state} />
            </Table.Td>
            <Table.Td>
              <Text size="sm" c="dimmed" lineClamp={2}>
                {outcomeOf(run)}
              </Text>
            </Table.Td>
          </Table.Tr>
        ))}
      </Table.Tbody>
    </LinkTable>
  );
}
