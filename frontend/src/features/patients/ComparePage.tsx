import { ActionIcon, Group, NativeSelect, Text, Title } from "@mantine/core";
import { useDocumentTitle } from "@mantine/hooks";
import { IconArrowLeft } from "@tabler/icons-react";
import { useQuery } from "@tanstack/react-query";
import { type Ref, useRef, useState } from "react";
import { useNavigate } from "react-router";

import { formatDate, joined } from "@/components/format";
import { Loaded } from "@/components/Loaded";
import { HeatControls } from "@/features/reading/heat";
import room from "@/features/reading/room.module.css";
import { StackView } from "@/features/reading/StackView";
import { Strip } from "@/features/reading/Strip";
import { type Study, studyQuery } from "@/features/reading/study";
import { useFocus } from "@/features/reading/useFocus";
import type { Stage, Tool } from "@/features/viewer/Stage";
import { Toolbar } from "@/features/viewer/Toolbar";
import { modalityNames, patientName } from "@/features/worklist/labels";
import { StandingBadge } from "@/features/worklist/standing";
import { useKeys } from "@/keys/useKeys";

import { particulars, type PatientHistory, usePatient } from "./queries";

export function ComparePage() {
  useDocumentTitle("Priors · BreastInsight");
  return <Loaded query={usePatient()}>{(patient) => <Comparison patient={patient} />}</Loaded>;
}

function Comparison({ patient }: { patient: PatientHistory }) {
  const navigate = useNavigate();
  const stage = useRef<Stage>(null);
  const [tool, setTool] = useState<Tool>("window");
  const [active, setActive] = useState(0);
  const [latest, ...priors] = patient.studies;
  const prior =
    priors.find(({ modalities }) => modalities[0] === latest?.modalities[0]) ?? priors[0];
  const back = () => navigate(`/patients/${patient.id}`);
  useKeys("Priors", [
    { keys: ["t"], label: "Turn to the other study", run: () => setActive(1 - active) },
    { keys: ["q"], label: "Back to the patient", run: back },
  ]);
  return (
    <div className={room.room}>
      <Group className={room.bar} gap="xs" wrap="nowrap">
        <ActionIcon variant="subtle" color="gray" aria-label="Back to the patient" onClick={back}>
          <IconArrowLeft size="1.1rem" />
        </ActionIcon>
        <Title order={1} fz="md">
          {patientName(patient)}
        </Title>
        <Text size="sm" c="dimmed">
          {particulars(patient)}
        </Text>
      </Group>
      <div className={room.lightbox}>
        <Toolbar stage={stage} tool={tool} onTool={setTool} withBoxes={false}>
          <HeatControls />
        </Toolbar>
        <div className={room.viewports} data-columns={2}>
          {[latest, prior].map(
            (study, side) =>
              study && (
                <Side
                  key={side}
                  rows={patient.studies}
                  initial={study.id}
                  tool={tool}
                  active={side === active}
                  onActivate={() => setActive(side)}
                  ref={side === active ? stage : undefined}
                />
              ),
          )}
        </div>
      </div>
    </div>
  );
}

interface PaneProps {
  tool: Tool;
  active: boolean;
  onActivate: () => void;
  ref?: Ref<Stage | null>;
}

function Side({
  rows,
  initial,
  ...pane
}: { rows: PatientHistory["studies"]; initial: string } & PaneProps) {
  const [id, setId] = useState(initial);
  const study = useQuery(studyQuery(id));
  return (
    <div className={room.lightbox} style={{ background: "var(--mantine-color-body)" }}>
      <Group p={6} gap="xs" wrap="nowrap">
        <NativeSelect
          aria-label="Study"
          size="xs"
          flex={1}
          value={id}
          data={rows.map((row) => ({
            value: row.id,
            label: joined(formatDate(row.date), modalityNames(row.modalities), row.title),
          }))}
          onChange={({ currentTarget }) => {
            setId(currentTarget.value);
            currentTarget.blur();
          }}
        />
        {study.data && <StandingBadge standing={study.data.standing} />}
      </Group>
      <Loaded query={study}>{(data) => <Pane key={data.id} study={data} {...pane} />}</Loaded>
    </div>
  );
}

function Pane({ study, ...viewport }: { study: Study } & PaneProps) {
  const focus = useFocus(study);
  const { stacks, stack } = focus;
  return (
    <div className={room.case}>
      {stacks.length > 1 && <Strip focus={focus} active={viewport.active} />}
      <div className={room.viewports} style={{ flex: 1 }}>
        <StackView
          key={stack.id}
          stack={stack}
          focus={focus}
          caption={formatDate(study.date)}
          {...viewport}
        />
      </div>
    </div>
  );
}
