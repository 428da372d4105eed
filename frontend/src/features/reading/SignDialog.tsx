import { NativeSelect, Text, Textarea } from "@mantine/core";

import { api, type Schemas } from "@/api/client";
import { FormDialog } from "@/components/FormDialog";
import { optionsOf } from "@/features/worklist/labels";

import type { Study } from "./study";

const CATEGORIES = [
  ["0", "Incomplete"],
  ["1", "Negative"],
  ["2", "Benign"],
  ["3", "Probably benign"],
  ["4", "Suspicious"],
  ["4A", "Low suspicion"],
  ["4B", "Moderate suspicion"],
  ["4C", "High suspicion"],
  ["5", "Highly suggestive of malignancy"],
  ["6", "Known, biopsy-proven malignancy"],
];
export const BIRADS_KEYS = ["0", "1", "2", "3", "4", "5", "6"];

interface Props {
  study: Study;
  birads?: string;
  onClose: () => void;
}

export function SignDialog({ study, birads, onClose }: Props) {
  const earlier = study.readings.find(({ mine }) => mine);
  const sign = api.useMutation("post", "/api/v1/studies/{id}/sign/", {
    meta: { inline: true },
    onSuccess: onClose,
  });
  return (
    <FormDialog
      title="Sign your read"
      action="Sign"
      mutation={sign}
      onClose={onClose}
      onSubmit={(field) =>
        sign.mutate({
          params: { path: { id: study.id } },
          body: {
            birads: field("birads"),
            impression: field("impression"),
          } as Schemas["SignatureRequest"],
        })
      }
    >
      <NativeSelect
        label="BI-RADS"
        description="Your assessment. The model’s score is not a BI-RADS likelihood."
        name="birads"
        data-autofocus
        defaultValue={birads ?? earlier?.birads ?? ""}
        data={[
          ...optionsOf({ "": "Not assigned" }),
          ...CATEGORIES.map(([value = "", name]) => ({ value, label: `${value} · ${name}` })),
        ]}
        onKeyDown={(event) => {
          if (event.key !== "Enter") return;
          event.preventDefault();
          event.currentTarget.form?.requestSubmit();
        }}
      />
      <Textarea
        label="Impression"
        name="impression"
        rows={4}
        maxLength={4000}
        defaultValue={earlier?.impression}
      />
      {earlier?.signed_at && (
        <Text size="xs" c="dimmed">
          Signing again makes a new report. The earlier one is kept.
        </Text>
      )}
    </FormDialog>
  );
}
