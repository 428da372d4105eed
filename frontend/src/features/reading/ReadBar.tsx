import { Anchor, Button, Group, Stack, Text } from "@mantine/core";
import { type ReactNode, useState } from "react";

import { humanise } from "@/components/format";
import { Key } from "@/keys/Key";
import { useKeys } from "@/keys/useKeys";

import { FlagDialog } from "./FlagDialog";
import { CLASSES, OutcomeDialog } from "./OutcomeDialog";
import classes from "./room.module.css";
import { BIRADS_KEYS, SignDialog } from "./SignDialog";
import type { Finding, Study } from "./study";
import type { Actions } from "./useActions";

interface Props {
  study: Study;
  finding: Finding;
  actions: Actions;
  mayLabel: boolean;
}

/** The reader's side of the panel. It stays in view, and in one place, from case to case. */
export function ReadBar({ study, finding, actions, mayLabel }: Props) {
  const [dialog, setDialog] = useState<{ name: "flag" | "outcome" | "sign"; birads?: string }>();
  const onClose = () => setDialog(undefined);
  const mine = finding.labels.findLast(({ mine, evidence }) => mine && evidence.endsWith("_read"));
  const state = (value: (typeof CLASSES)[number]) => actions.label(finding, { value });
  const { said, undoable } = actions.status;
  useKeys("Reading", [
    ...CLASSES.map(
      (value) =>
        mayLabel && { keys: [value.charAt(0)], label: humanise(value), run: () => state(value) },
    ),
    {
      keys: ["f"],
      label: "Flag; then a digit for the reason",
      run: () => setDialog({ name: "flag" }),
    },
    mayLabel && {
      keys: ["shift+p"],
      label: "Pathology, follow-up or adjudication",
      run: () => setDialog({ name: "outcome" }),
    },
    mayLabel && { keys: ["s"], label: "Sign", run: () => setDialog({ name: "sign" }) },
    mayLabel && {
      keys: BIRADS_KEYS,
      label: "Sign with BI-RADS",
      run: (birads) => setDialog({ name: "sign", birads }),
    },
  ]);
  return (
    <Stack component="section" aria-label="Your read" className={classes.read} gap={6}>
      <Group justify="space-between" wrap="nowrap" gap="xs" h="1.25rem">
        <Text size="xs" c="dimmed" role="status" truncate>
          {(actions.status.study === study.id && said) || `Your read of finding ${finding.number}`}
        </Text>
        {undoable && (
          <Anchor component="button" size="xs" flex="none" onClick={actions.undo}>
            Undo <Key name="z" hint />
          </Anchor>
        )}
      </Group>
      {mayLabel && (
        <Group gap={6} grow wrap="nowrap">
          {CLASSES.map((value) => (
            <Choice
              key={value}
              shortcut={value.charAt(0)}
              pressed={mine?.value === value}
              onClick={() => state(value)}
            >
              {humanise(value)}
            </Choice>
          ))}
        </Group>
      )}
      <Group gap={6} grow wrap="nowrap">
        <Choice shortcut="f" onClick={() => setDialog({ name: "flag" })}>
          Flag
        </Choice>
        {mayLabel && (
          <Choice shortcut="shift+p" onClick={() => setDialog({ name: "outcome" })}>
            {finding.in_disagreement ? "Settle" : "Outcome"}
          </Choice>
        )}
        {mayLabel && (
          <Choice shortcut="s" onClick={() => setDialog({ name: "sign" })}>
            Sign
          </Choice>
        )}
      </Group>
      {dialog?.name === "flag" && <FlagDialog {...{ finding, actions, onClose }} />}
      {dialog?.name === "outcome" && <OutcomeDialog {...{ finding, actions, onClose }} />}
      {dialog?.name === "sign" && (
        <SignDialog study={study} birads={dialog.birads} onClose={onClose} />
      )}
    </Stack>
  );
}

interface ChoiceProps {
  shortcut: string;
  pressed?: boolean;
  onClick: () => void;
  children: ReactNode;
}

function Choice({ shortcut, pressed, onClick, children }: ChoiceProps) {
  return (
    <Button
      variant={pressed ? "filled" : "default"}
      px={4}
      fw={500}
      aria-pressed={pressed}
      onClick={onClick}
    >
      <Group gap={6} wrap="nowrap">
        {children}
        <Key name={shortcut} hint />
      </Group>
    </Button>
  );
}
