import { Group, Radio, Stack, TextInput } from "@mantine/core";
import { useRef, useState } from "react";

import type { Schemas } from "@/api/client";
import { FormDialog } from "@/components/FormDialog";
import { Key } from "@/keys/Key";
import { useKeys } from "@/keys/useKeys";

import type { Finding } from "./study";
import type { Actions } from "./useActions";

type Reason = NonNullable<Schemas["Flag"]["reason"]>;

export const REASONS: Record<Reason, string> = {
  missed_finding: "It missed a finding",
  false_alarm: "False alarm",
  wrong_region: "It looked at the wrong region",
  poor_image: "Poor image",
  other: "Something else",
};
const ORDER = Object.keys(REASONS) as Reason[];

interface Props {
  finding: Finding;
  actions: Actions;
  onClose: () => void;
}

export function FlagDialog({ finding, actions, onClose }: Props) {
  const [chosen, setChosen] = useState<Reason>("other");
  const note = useRef<HTMLInputElement>(null);
  async function flag(reason: Reason) {
    const text = note.current?.value.trim() ?? "";
    const saved = actions.flag(finding, { reason, note: text });
    // A note is kept on screen until it is safe. With none to lose, the reader need not wait.
    if (!text || (await saved)) onClose();
  }
  useKeys(
    "Flag",
    [
      ...ORDER.map((reason, index) => ({
        keys: [`${index + 1}`],
        label: REASONS[reason],
        run: () => flag(reason),
      })),
      { keys: ["n"], label: "Write a note", run: () => note.current?.focus() },
    ],
    { inDialog: true },
  );
  return (
    <FormDialog
      title={`Flag finding ${finding.number}`}
      action="Flag"
      mutation={{ isPending: actions.isPending, error: null }}
      onSubmit={() => flag(chosen)}
      onClose={onClose}
    >
      <Radio.Group
        label="Reason"
        description="A digit flags at once"
        value={chosen}
        onChange={(reason) => setChosen(reason as Reason)}
      >
        <Stack gap="xs" mt="xs">
          {ORDER.map((reason, index) => (
            <Group key={reason} justify="space-between">
              <Radio
                value={reason}
                label={REASONS[reason]}
                data-autofocus={reason === chosen || undefined}
              />
              <Key name={`${index + 1}`} hint />
            </Group>
          ))}
        </Stack>
      </Radio.Group>
      <TextInput
        ref={note}
        label="Note"
        autoComplete="off"
        maxLength={2000}
        rightSection={<Key name="n" hint />}
      />
    </FormDialog>
  );
}
