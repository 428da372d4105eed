import { Alert, Box, Button, CloseButton, Group, Stack, Text } from "@mantine/core";
import {
  type Icon,
  IconFlagFilled,
  IconMicroscope,
  IconSignature,
  IconUserCheck,
} from "@tabler/icons-react";
import type { ReactNode } from "react";

import { download } from "@/api/download";
import { formatMoment, humanise, joined } from "@/components/format";
import { Key } from "@/keys/Key";
import { useKeys } from "@/keys/useKeys";

import { REASONS } from "./FlagDialog";
import type { Finding, Study } from "./study";
import type { Actions } from "./useActions";

const EVIDENCE = {
  pathology: "Pathology",
  follow_up: "Follow-up",
  blind_read: "Read before the model’s answer",
  informed_read: "Read after the model’s answer",
};

interface Props {
  study: Study;
  finding: Finding;
  actions: Actions;
}

/** What people have said: this finding's labels and flags, and the study's signed reads. */
export function Statements({ study, finding, actions }: Props) {
  const signed = study.readings.filter(({ signed_at }) => signed_at);
  const report = (id: string) => download(`/api/v1/readings/${id}/report/`, "report.pdf");
  const foremost = signed.find(({ mine }) => mine) ?? signed[0];
  useKeys("Reading", [
    !!foremost && {
      keys: ["shift+r"],
      label: "Download the report",
      run: () => report(foremost.id),
    },
  ]);
  if (finding.labels.length + finding.flags.length + signed.length === 0) return null;
  const withdrawal = (what: "labels" | "flags", id: string) => (
    <CloseButton
      size="sm"
      aria-label="Withdraw"
      title="Withdraw"
      onClick={() => actions.withdraw(what, id)}
    />
  );
  return (
    <Stack
      component="section"
      aria-label="Reads and flags"
      gap="xs"
      pt="sm"
      style={{ borderTop: "1px solid var(--line)" }}
    >
      {finding.in_disagreement && (
        <Alert color="pink" p="xs" role="note">
          Readers disagree. This finding has no label until it is adjudicated.
        </Alert>
      )}
      {finding.labels.map(({ id, value, evidence, adjudicates, author, mine, note }) => (
        <Statement
          key={id}
          icon={evidence === "pathology" ? IconMicroscope : IconUserCheck}
          title={humanise(value)}
          about={joined(mine ? "You" : author, adjudicates ? "Adjudication" : EVIDENCE[evidence])}
          note={note}
        >
          {mine && withdrawal("labels", id)}
        </Statement>
      ))}
      {finding.flags.map(({ id, reason = "other", author, mine, note }) => (
        <Statement
          key={id}
          icon={IconFlagFilled}
          title={REASONS[reason]}
          about={`Flagged by ${mine ? "you" : author}`}
          note={note}
        >
          {mine && withdrawal("flags", id)}
        </Statement>
      ))}
      {signed.map(({ id, reader, mine, birads, impression, signed_at }) => (
        <Statement
          key={id}
          icon={IconSignature}
          title={joined("Signed", birads && `BI-RADS ${birads}`)}
          about={joined(mine ? "You" : reader, formatMoment(signed_at))}
          note={impression}
        >
          <Button
            variant="default"
            size="compact-xs"
            flex="none"
            rightSection={id === foremost?.id && <Key name="shift+r" hint />}
            onClick={() => report(id)}
          >
            Report
          </Button>
        </Statement>
      ))}
    </Stack>
  );
}

interface StatementProps {
  icon: Icon;
  title: string;
  about: string;
  note?: string;
  children: ReactNode;
}

function Statement({ icon: Icon, title, about, note, children }: StatementProps) {
  return (
    <Group gap="xs" wrap="nowrap" align="flex-start">
      <Box c="dimmed" mt={2}>
        <Icon size="1rem" />
      </Box>
      <Box flex={1} miw={0}>
        <Text size="sm" fw={550}>
          {title}
        </Text>
        <Text size="xs" c="dimmed">
          {about}
        </Text>
        <Text size="sm" style={{ overflowWrap: "anywhere", whiteSpace: "pre-line" }}>
          {note}
        </Text>
      </Box>
      {children}
    </Group>
  );
}
