import { Badge, type BadgeProps } from "@mantine/core";
import {
  type Icon,
  IconAlertTriangleFilled,
  IconCircleCheck,
  IconCircleHalf2,
  IconCircleOff,
  IconClock,
  IconEyeOff,
  IconHelpCircle,
  IconMarquee2,
  IconPlugConnectedX,
} from "@tabler/icons-react";

import type { Schemas } from "@/api/client";

export type Standing = Schemas["StudyRow"]["standing"];

interface Look {
  label: string;
  color: string;
  icon: Icon;
  /** A score is a filled badge. Its absence is an outline, so it can never pass for a negative. */
  scored?: boolean;
}

export const STANDINGS: Record<Standing, Look> = {
  suspicious: { label: "Suspicious", color: "red", icon: IconAlertTriangleFilled, scored: true },
  uncertain: { label: "Uncertain", color: "orange", icon: IconHelpCircle, scored: true },
  indeterminate: { label: "Indeterminate", color: "yellow", icon: IconCircleHalf2, scored: true },
  failed: { label: "Failed", color: "grape", icon: IconPlugConnectedX },
  needs_roi: { label: "Needs a box", color: "sky", icon: IconMarquee2 },
  not_analysed: { label: "Not analysed", color: "gray", icon: IconCircleOff },
  pending: { label: "Analysing", color: "gray", icon: IconClock },
  low_suspicion: { label: "Low suspicion", color: "teal", icon: IconCircleCheck, scored: true },
  withheld: { label: "Withheld", color: "gray", icon: IconEyeOff },
};

export function StandingBadge({ standing, ...badge }: { standing: Standing } & BadgeProps) {
  const { label, color, icon: Icon, scored } = STANDINGS[standing];
  return (
    <Badge
      color={color}
      fz="xs"
      h="1.375rem"
      px={7}
      leftSection={<Icon size="0.875rem" />}
      {...(!scored && { variant: "transparent", c: `${color}.4`, bd: `1px dashed ${color}.6` })}
      {...(standing === "suspicious" && { variant: "filled", color: "red.9", c: "white" })}
      {...badge}
    >
      {label}
    </Badge>
  );
}
