import { Anchor, Group, Table, Text, TextInput } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { IconHistory } from "@tabler/icons-react";
import { keepPreviousData } from "@tanstack/react-query";
import { type ChangeEvent, useState } from "react";

import { api } from "@/api/client";
import { Empty } from "@/components/Empty";
import { formatMoment, joined, NONE } from "@/components/format";
import { Loaded } from "@/components/Loaded";
import { Page } from "@/components/Page";
import { Pager } from "@/components/Pager";
import { Panel } from "@/components/Panel";

type Filters = Partial<Record<"actor" | "action" | "subject" | "since" | "until", string>>;

function describe(detail: unknown): string {
  const pairs = Object.entries(detail ?? {});
  return joined(
    ...pairs.map(
      ([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`,
    ),
  );
}

export function AuditPage() {
  const [filters, setFilters] = useState<Filters & { page?: number }>({});
  const [query] = useDebouncedValue(filters, 200);
  const events = api.useQuery(
    "get",
    "/api/v1/audit/",
    { params: { query } },
    { placeholderData: keepPreviousData },
  );
  const narrow = (change: Filters) => setFilters({ ...filters, ...change, page: undefined });
  const input = (name: keyof Filters) => ({
    value: filters[name] ?? "",
    onChange: (event: ChangeEvent<HTMLInputElement>) =>
      narrow({ [name]: event.currentTarget.value || undefined }),
  });
  return (
    <Page
      title="Audit trail"
      description="Who saw and did what. Events hold the ids of records, and no patient’s name or number."
    >
      <Group gap="xs">
        <TextInput label="User" placeholder="Username" {...input("actor")} />
        <TextInput label="Action" placeholder="Starts with, such as study." {...input("action")} />
        <TextInput label="Record" placeholder="Id" w="20rem" {...input("subject")} />
        <TextInput label="From" type="date" {...input("since")} />
        <TextInput label="To" type="date" {...input("until")} />
      </Group>
      <Loaded query={events}>
        {(page) => (
          <>
            <Panel p={0}>
              {page.results.length === 0 ? (
                <Empty icon={IconHistory} title="No event matches" />
              ) : (
                <Table
                  verticalSpacing={6}
                  data={{
                    head: ["When", "User", "Action", "Record", "Detail"],
                    body: page.results.map((event) => [
                      <Text size="sm" textWrap="nowrap">
                        {formatMoment(event.at)}
                      </Text>,
                      event.actor || NONE,
                      event.action,
                      event.subject_id && (
                        <Anchor
                          component="button"
                          size="sm"
                          title={event.subject_id}
                          onClick={() => narrow({ subject: event.subject_id })}
                        >
                          {event.subject_type} {event.subject_id.slice(0, 8)}
                        </Anchor>
                      ),
                      <Text size="xs" c="dimmed" style={{ overflowWrap: "anywhere" }}>
                        {describe(event.detail)}
                      </Text>,
                    ]),
                  }}
                />
              )}
            </Panel>
            <Pager of={page} onPage={(number) => setFilters({ ...filters, page: number })} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
