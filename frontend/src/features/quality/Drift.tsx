import { Alert, Anchor, Group, Stack, Text } from "@mantine/core";
import { IconAlertTriangle } from "@tabler/icons-react";
import { Link } from "react-router";

import { api, type Schemas } from "@/api/client";
import { messageOf } from "@/api/errors";
import { count, joined } from "@/components/format";
import { formatShare } from "@/features/models/figures";

import { groupName } from "./filters";
import { formatCounts, MEASURES } from "./measures";

export function Drift() {
  const { data, error } = api.useQuery("get", "/api/v1/quality/drift/");
  if (!data?.alerts.length) {
    return (
      <Text size="sm" c={error ? "red.4" : "dimmed"} role="status">
        {data
          ? calm(data)
          : error
            ? `Drift could not be checked. ${messageOf(error)}`
            : "Checking for drift…"}
      </Text>
    );
  }
  return (
    <Alert
      variant="outline"
      color="yellow.6"
      p="sm"
      icon={<IconAlertTriangle size="1rem" />}
      title={`Drift: the last ${data.recent_days} days are unlike the ${data.earlier_days} before`}
    >
      <Stack gap={4}>
        {data.alerts.map((alert) => (
          <Line key={joined(alert.measure, alert.modality, alert.scanner)} alert={alert} />
        ))}
      </Stack>
    </Alert>
  );
}

function calm({ comparisons, recent_days, earlier_days }: Schemas["Drift"]): string {
  if (comparisons === 0)
    return `Too few results to check for drift: it compares the last ${recent_days} days with the ${earlier_days} before.`;
  return `No drift in ${count(comparisons, "comparison")} of the last ${recent_days} days with the ${earlier_days} before.`;
}

function Line({
  alert: { measure, modality, scanner, new_scanner, earlier, recent },
}: {
  alert: Schemas["DriftAlert"];
}) {
  const { title, of } = MEASURES[measure];
  const search = new URLSearchParams(scanner === null ? { modality } : { modality, scanner });
  return (
    <Group gap={6}>
      <Anchor component={Link} to={`?${search}`} inherit c="inherit" fw={550} underline="always">
        {joined(groupName("modality", modality), scanner)}
      </Anchor>
      {title}: {formatShare(recent.value)} ({formatCounts(recent)} {of}),{" "}
      {new_scanner
        ? `against ${formatShare(earlier.value)} before this scanner came.`
        : `from ${formatShare(earlier.value)}.`}
    </Group>
  );
}
