import { Alert, Anchor, Badge, Group, Stack, Table, Text } from "@mantine/core";
import { Link } from "react-router";

import { formatDate, formatScore } from "@/components/format";
import { Panel } from "@/components/Panel";
import { modalityName, sideName } from "@/features/worklist/labels";
import { StandingBadge } from "@/features/worklist/standing";

import type { PatientHistory } from "./queries";

interface Props {
  side: "L" | "R";
  fusion: PatientHistory["fusion"][number] | undefined;
}

export function Fusion({ side, fusion }: Props) {
  const title = `${sideName(side)} breast`;
  if (!fusion) {
    return (
      <Panel title={title} aria-label={title}>
        <Text size="sm" c="dimmed">
          No ultrasound, mammography or MRI score to combine. A finding counts once it has a side.
        </Text>
      </Panel>
    );
  }
  return (
    <Panel
      title={title}
      aria-label={title}
      actions={<Badge color="yellow">Not validated on paired data</Badge>}
    >
      <Stack gap="xs">
        <Group gap="xs" align="baseline">
          <Text fz="1.75rem" fw={600} c="bright" lh={1}>
            {formatScore(fusion.p_malignant)}
          </Text>
          <Text size="sm" c="dimmed">
            weighted mean of the scores below
          </Text>
        </Group>
        {fusion.any_suspicious && (
          <Alert color="red" p="xs" role="note">
            A single result is suspicious. It keeps its priority, whatever the mean.
          </Alert>
        )}
        <Table
          horizontalSpacing={0}
          verticalSpacing={6}
          data={{
            head: ["Modality", "Date", "Weight", "Score", "Verdict"],
            body: fusion.inputs.map((input) => [
              <Anchor component={Link} to={`/studies/${input.study}`} size="sm">
                {modalityName(input.modality)}
              </Anchor>,
              formatDate(input.date),
              input.weight.toFixed(2),
              formatScore(input.p_malignant),
              input.forced ? (
                <Badge color="yellow">Against advice</Badge>
              ) : (
                <StandingBadge standing={input.verdict} />
              ),
            ]),
          }}
        />
      </Stack>
    </Panel>
  );
}
