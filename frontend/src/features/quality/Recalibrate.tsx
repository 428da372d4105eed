import { Button, CloseButton, Group, Radio, Stack, Text } from "@mantine/core";
import { IconAdjustmentsHorizontal } from "@tabler/icons-react";
import { useState } from "react";
import { useSearchParams } from "react-router";

import { api, type Schemas } from "@/api/client";
import { count, humanise, joined } from "@/components/format";
import { FormDialog } from "@/components/FormDialog";
import { Loaded } from "@/components/Loaded";
import { Panel } from "@/components/Panel";
import { useLabelledSets } from "@/features/federation/LabelledSet";
import { RunBadge, useRun } from "@/features/federation/runs";
import { RunStatus } from "@/features/federation/RunStatus";
import { versionName } from "@/features/models/versions";

import { useFilters } from "./filters";

export function RecalibrateButton() {
  const [asking, setAsking] = useState(false);
  return (
    <>
      <Button
        variant="default"
        leftSection={<IconAdjustmentsHorizontal size="1rem" />}
        onClick={() => setAsking(true)}
      >
        Recalibrate
      </Button>
      {asking && <RecalibrateDialog onClose={() => setAsking(false)} />}
    </>
  );
}

function RecalibrateDialog({ onClose }: { onClose: () => void }) {
  const { query, change } = useFilters();
  const sets = useLabelledSets();
  const start = api.useMutation("post", "/api/v1/recalibrations/", {
    meta: { inline: true },
    onSuccess: ({ id }) => {
      change({ recalibration: String(id) });
      onClose();
    },
  });
  const largest = sets.data?.toSorted((a, b) => b.calibration.cases - a.calibration.cases)[0];
  const suggested = sets.data?.find(({ task }) => task === query.modality) ?? largest;
  return (
    <FormDialog
      title="Recalibrate on this site’s cases"
      action="Recalibrate"
      disabled={!suggested}
      mutation={start}
      onClose={onClose}
      onSubmit={(field) =>
        start.mutate({ body: { task: field("task") } as Schemas["TaskRequest"] })
      }
    >
      <Text size="sm">
        Scores and thresholds are fitted afresh to the confirmed cases of this site’s calibration
        patients. That makes a new version, which answers only once it has been through the gate and
        been promoted.
      </Text>
      <Loaded query={sets}>
        {(rows) => (
          <Radio.Group name="task" label="Model" defaultValue={suggested?.task}>
            <Stack gap="xs" mt={6}>
              {rows.map(({ task, active, calibration }) => (
                <Radio
                  key={task}
                  value={task}
                  label={versionName({ task, ...active })}
                  description={`${count(calibration.cases, "calibration case")}, ${calibration.cancers} malignant`}
                />
              ))}
            </Stack>
          </Radio.Group>
        )}
      </Loaded>
    </FormDialog>
  );
}

/** The recalibration that the address names, so that a reload keeps following it. */
export function Recalibration() {
  const id = Number(useSearchParams()[0].get("recalibration"));
  return id ? <Followed id={id} /> : null;
}

function Followed({ id }: { id: number }) {
  const query = useRun(id);
  const { change } = useFilters();
  const actions = (
    <Group gap="xs">
      {query.data && <RunBadge state={query.data.state} />}
      <CloseButton
        size="sm"
        aria-label="Hide the recalibration"
        onClick={() => change({ recalibration: null })}
      />
    </Group>
  );
  return (
    <Panel
      title={joined("Recalibration", query.data && humanise(query.data.task))}
      actions={actions}
    >
      <Loaded query={query}>{(run) => <RunStatus run={run} />}</Loaded>
    </Panel>
  );
}
