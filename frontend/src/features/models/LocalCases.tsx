import { Anchor, Button, Stack, Table, Text } from "@mantine/core";
import { keepPreviousData } from "@tanstack/react-query";
import { useState } from "react";
import { Link } from "react-router";

import { api } from "@/api/client";
import { humanise } from "@/components/format";
import { Loaded } from "@/components/Loaded";
import { Pager } from "@/components/Pager";
import { Panel } from "@/components/Panel";

/** Listed only when asked for, since each look goes into the audit trail. */
export function LocalCases({ id }: { id: number }) {
  const [shown, setShown] = useState(false);
  return (
    <Panel title="Local cases behind it">
      {shown ? (
        <CaseList id={id} />
      ) : (
        <Button variant="default" size="xs" onClick={() => setShown(true)}>
          List the cases
        </Button>
      )}
    </Panel>
  );
}

function CaseList({ id }: { id: number }) {
  const [page, setPage] = useState(1);
  const params = { path: { id }, query: { page, page_size: 10 } };
  const cases = api.useQuery(
    "get",
    "/api/v1/models/{id}/cases/",
    { params },
    { placeholderData: keepPreviousData },
  );
  return (
    <Loaded query={cases}>
      {(found) =>
        found.count === 0 ? (
          <Text size="sm">No case of this site went into this version.</Text>
        ) : (
          <Stack gap="xs">
            <Table
              horizontalSpacing={0}
              verticalSpacing={5}
              data={{
                head: ["Use", "Label", "Case"],
                body: found.results.map(({ use, label, study }) => [
                  humanise(use),
                  humanise(label),
                  study ? (
                    <Anchor component={Link} to={`/studies/${study}`} inherit>
                      Open the study
                    </Anchor>
                  ) : (
                    "Imported"
                  ),
                ]),
              }}
            />
            <Pager of={found} onPage={setPage} />
          </Stack>
        )
      }
    </Loaded>
  );
}
