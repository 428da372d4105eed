import { Checkbox, Group, NativeSelect, NumberInput } from "@mantine/core";
import type { ReactNode } from "react";

import type { Schemas } from "@/api/client";
import { humanise } from "@/components/format";

export type Training = Required<Omit<Schemas["TrainingRequest"], "min_new_labels">>;

/** What this site can ask for. */
export interface Choices {
  tasks: string[];
  coordinates: boolean;
  /** Whether enough sites have joined for secure aggregation. */
  quorate: boolean;
}

interface Props {
  choices: Choices;
  initial?: Omit<Training, "task"> & { task: string };
  children?: ReactNode;
}

export const WHOLE_NUMBER = {
  required: true,
  withAsterisk: false,
  allowDecimal: false,
  allowNegative: false,
};

/** The fields that a run and a schedule share. `trainingOf` reads them back. */
export function TrainingFields({
  choices: { tasks, coordinates, quorate },
  initial,
  children,
}: Props) {
  return (
    <>
      <NativeSelect
        name="task"
        label="Model"
        data={tasks.map((task) => ({ value: task, label: humanise(task) }))}
        defaultValue={initial?.task}
        data-autofocus
      />
      {coordinates && (
        <Checkbox
          name="federated"
          label="Train with the whole federation"
          description="Only masked updates leave a site."
          defaultChecked={initial?.federated ?? quorate}
        />
      )}
      <Group grow align="flex-start">
        <NumberInput
          {...WHOLE_NUMBER}
          name="rounds"
          label="Rounds"
          min={1}
          defaultValue={initial?.rounds ?? (quorate ? 3 : 1)}
        />
        <NumberInput
          {...WHOLE_NUMBER}
          name="epochs"
          label="Epochs a round"
          min={1}
          defaultValue={initial?.epochs ?? 3}
        />
        {children}
      </Group>
    </>
  );
}

export function trainingOf(field: (name: string) => string): Training {
  return {
    task: field("task") as Training["task"],
    federated: !!field("federated"),
    rounds: Number(field("rounds")),
    epochs: Number(field("epochs")),
  };
}
