import { Group, Radio, Text, TextInput } from "@mantine/core";
import { useState } from "react";

import type { Schemas } from "@/api/client";
import { humanise } from "@/components/format";
import { FormDialog } from "@/components/FormDialog";

import { describeFinding, type Finding } from "./study";
import type { Actions } from "./useActions";

type Request = Schemas["NewLabelRequest"];

export const CLASSES = ["normal", "benign", "malignant"] as const;

interface Props {
  finding: Finding;
  actions: Actions;
  onClose: () => void;
}

/** Records what outranks a read: pathology, follow-up, or the settling of a disagreement. */
export function OutcomeDialog({ finding, actions, onClose }: Props) {
  const [basis, setBasis] = useState(finding.in_disagreement ? "adjudication" : "pathology");
  async function record(field: (name: string) => string) {
    const request = { basis, value: field("value"), note: field("note") } as Request;
    if (await actions.label(finding, request)) onClose();
  }
  return (
    <FormDialog
      title={`Outcome of finding ${finding.number}`}
      action="Record"
      mutation={{ isPending: actions.isPending, error: null }}
      onSubmit={record}
      onClose={onClose}
    >
      <Text size="sm" c="dimmed">
        {describeFinding(finding)}. The outcome applies to this finding alone.
      </Text>
      <Radio.Group label="Evidence" value={basis} onChange={setBasis}>
        <Group mt={6}>
          <Radio value="pathology" label="Pathology" />
          <Radio value="follow_up" label="Follow-up" />
          {finding.in_disagreement && <Radio value="adjudication" label="Adjudication" />}
        </Group>
      </Radio.Group>
      <Radio.Group label="Class" name="value">
        <Group mt={6}>
          {CLASSES.map((value, index) => (
            <Radio
              key={value}
              value={value}
              label={humanise(value)}
              required
              data-autofocus={!index || undefined}
            />
          ))}
        </Group>
      </Radio.Group>
      <TextInput label="Note" name="note" autoComplete="off" maxLength={2000} />
    </FormDialog>
  );
}
