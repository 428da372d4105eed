import {
  Affix,
  Anchor,
  Badge,
  Box,
  Button,
  CloseButton,
  Group,
  Paper,
  Progress,
  Text,
} from "@mantine/core";
import { useState } from "react";
import { Link } from "react-router";

import { count, joined } from "@/components/format";

import { type Batch, isSettled, shareSent, type useUploads } from "./useUploads";

const ROWS_AT_A_TIME = 100;

// In the order shown: what needs attention is on top.
const OUTCOMES = {
  undelivered: { label: "Not sent", color: "red" },
  refused: { label: "Refused", color: "red" },
  stored: { label: "Stored", color: "teal" },
  duplicate: { label: "Already here", color: "gray" },
  skipped: { label: "Skipped", color: "gray" },
};

interface Row {
  name: string;
  outcome: keyof typeof OUTCOMES;
  reason?: string;
  study?: string | null;
}

function rowsOf({ files, results, failure }: Batch): Row[] {
  if (failure) return files.map(({ name }) => ({ name, outcome: "undelivered", reason: failure }));
  return results ?? [];
}

export function Tray({ batches, busy, stop, retry, clear }: ReturnType<typeof useUploads>) {
  const [shown, setShown] = useState(ROWS_AT_A_TIME);
  const all = batches.flatMap(rowsOf);
  const groups = Object.entries(OUTCOMES).map(([outcome, { label }]) => ({
    label,
    rows: all.filter((row) => row.outcome === outcome),
  }));
  const filesIn = (some: Batch[]) => some.flatMap(({ files }) => files).length;
  const status = busy
    ? `Uploading: ${filesIn(batches.filter(isSettled))} of ${count(filesIn(batches), "file")}`
    : joined(
        ...groups.map(
          ({ label, rows }) => rows.length > 0 && `${rows.length} ${label.toLowerCase()}`,
        ),
      );
  return (
    <Affix position={{ bottom: "1rem", left: "1rem" }} zIndex={150}>
      <Paper component="section" aria-label="Uploads" w="26rem" bg="dark.6" withBorder shadow="xl">
        <Group justify="space-between" wrap="nowrap" px="sm" py="xs" gap="xs">
          <Text size="sm" fw={600} role="status" flex={1}>
            {status}
          </Text>
          {busy && (
            <Button variant="default" size="compact-xs" onClick={stop}>
              Stop
            </Button>
          )}
          {!busy && batches.some(({ failure }) => failure) && (
            <Button size="compact-xs" onClick={retry}>
              Send again
            </Button>
          )}
          {!busy && <CloseButton size="sm" aria-label="Close the uploads" onClick={clear} />}
        </Group>
        {busy && (
          <Progress
            value={shareSent(batches) * 100}
            size="xs"
            radius={0}
            aria-label="Upload progress"
          />
        )}
        <Box role="list" aria-label="Files" tabIndex={0} mah="40vh" style={{ overflowY: "auto" }}>
          {groups
            .flatMap(({ rows }) => rows)
            .slice(0, shown)
            .map((row, index) => (
              <FileRow key={index} {...row} />
            ))}
        </Box>
        {all.length > shown && (
          <Button
            variant="subtle"
            size="xs"
            fullWidth
            onClick={() => setShown(shown + ROWS_AT_A_TIME)}
          >
            Show more files
          </Button>
        )}
      </Paper>
    </Affix>
  );
}

function FileRow({ name, outcome, reason, study }: Row) {
  const { label, color } = OUTCOMES[outcome];
  return (
    <Box role="listitem" px="sm" py={6} style={{ borderTop: "1px solid var(--line)" }}>
      <Group justify="space-between" wrap="nowrap">
        {study ? (
          <Anchor component={Link} to={`/studies/${study}`} size="sm" truncate title={name}>
            {name}
          </Anchor>
        ) : (
          <Text size="sm" truncate title={name}>
            {name}
          </Text>
        )}
        <Badge color={color} flex="none">
          {label}
        </Badge>
      </Group>
      {reason && (
        <Text size="xs" c="dimmed">
          {reason}
        </Text>
      )}
    </Box>
  );
}
