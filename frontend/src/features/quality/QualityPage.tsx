import { Alert, Button, SimpleGrid, Stack } from "@mantine/core";
import { IconChartDots, IconEyeOff } from "@tabler/icons-react";
import { keepPreviousData } from "@tanstack/react-query";
import { Link } from "react-router";

import { api, type Schemas } from "@/api/client";
import { Empty } from "@/components/Empty";
import { Loaded } from "@/components/Loaded";
import { Page } from "@/components/Page";
import { Panel } from "@/components/Panel";
import { useUser } from "@/features/account/session";

import { Calibration } from "./Calibration";
import { Drift } from "./Drift";
import { Filters, useFilters } from "./filters";
import { Groups } from "./Groups";
import { Headlines } from "./Headlines";
import { RecalibrateButton, Recalibration } from "./Recalibrate";
import { Trend } from "./Trend";

export function QualityPage() {
  const user = useUser();
  const { query } = useFilters();
  const quality = api.useQuery(
    "get",
    "/api/v1/quality/",
    { params: { query } },
    { placeholderData: keepPreviousData },
  );
  return (
    <Page
      title="Quality"
      description="How the models do on this site’s own patients."
      actions={
        <>
          <Filters />
          <RecalibrateButton />
        </>
      }
    >
      {user.read_first && user.has("radiologist") && (
        <Alert color="gray" p="xs" icon={<IconEyeOff size="1rem" />} role="note">
          You read first, so only the studies that you have read count here. Totals could give away
          an answer.
        </Alert>
      )}
      <Recalibration />
      <Loaded query={quality}>
        {(found) => (
          <Stack
            opacity={quality.isPlaceholderData ? 0.6 : 1}
            aria-busy={quality.isPlaceholderData}
          >
            {found.timeline.length ? <Figures quality={found} /> : <Nothing />}
          </Stack>
        )}
      </Loaded>
    </Page>
  );
}

function Figures({ quality }: { quality: Schemas["Quality"] }) {
  return (
    <>
      <Drift />
      <Headlines rates={quality.overall} />
      <SimpleGrid cols={{ md: quality.calibration.length > 1 ? 3 : 2 }}>
        <Trend
          quality={quality}
          title="Agreement"
          lines={{
            pathology_agreement: "Pathology",
            blind_agreement: "Blind",
            informed_agreement: "Informed",
          }}
        >
          No result that took a side has been read or biopsied yet.
        </Trend>
        <Trend
          quality={quality}
          title="Accuracy"
          lines={{ sensitivity: "Sensitivity", specificity: "Specificity" }}
        >
          It takes results confirmed by pathology, follow-up or a blind read.
        </Trend>
        <Trend
          quality={quality}
          title="Results"
          lines={{ suspicious: "Suspicious", uncertain: "Uncertain", refused: "Refused" }}
        >
          No result yet.
        </Trend>
        <Calibration curves={quality.calibration} />
      </SimpleGrid>
      <Groups groups={quality.groups} />
    </>
  );
}

function Nothing() {
  const { groups, period } = useFilters();
  const widen = (groups.length > 0 || period !== "all") && (
    <Button component={Link} to="?period=all" variant="default">
      Show all groups and all time
    </Button>
  );
  return (
    <Panel>
      <Empty icon={IconChartDots} title="No result to measure" actions={widen}>
        Figures appear as images are analysed, read and confirmed. Phantoms never count.
      </Empty>
    </Panel>
  );
}
