import { IconAlertTriangleFilled } from "@tabler/icons-react";

import { api } from "@/api/client";

// Drift takes days. Were it not static, every label that a reader saves would ask again.
const HOURLY = { staleTime: "static", refetchInterval: 3600_000 } as const;

/** In the navigation, so that an alert is seen by those who never open the page. */
export function DriftMark() {
  const drift = api.useQuery("get", "/api/v1/quality/drift/", {}, HOURLY);
  if (!drift.data?.alerts.length) return null;
  return (
    <IconAlertTriangleFilled
      size="0.875rem"
      color="var(--mantine-color-yellow-4)"
      role="img"
      aria-label="Drift alert"
    />
  );
}
