import {
  ActionIcon,
  Anchor,
  Button,
  Group,
  SegmentedControl,
  Stack,
  Text,
  Title,
  Tooltip,
} from "@mantine/core";
import { IconCheck, IconTrash } from "@tabler/icons-react";

import { optionsOf } from "@/features/worklist/labels";
import { STANDINGS } from "@/features/worklist/standing";
import { Key } from "@/keys/Key";
import { useKeys } from "@/keys/useKeys";

import { isOn, stackOf } from "./stacks";
import { describeFinding, type Finding, standingOf, type Study } from "./study";
import type { Actions } from "./useActions";
import { around, type Focus } from "./useFocus";

const KINDS = { mass: "Mass", calcification: "Calcification", distortion: "Distortion" };

interface Props {
  study: Study;
  finding: Finding;
  focus: Focus;
  actions: Actions;
}

/** Says which finding the panel is about, and lets the reader pick another or correct this one. */
export function FindingPicker({ study, finding, focus, actions }: Props) {
  const { findings } = study;
  const hasKind = !!finding.box && finding.editable;
  const removable = finding.drawn && finding.editable;
  const setKind = (kind: string) => actions.change(finding, { kind: kind as Finding["kind"] });
  const setSide = (side: string) =>
    actions.change(finding, { laterality: side as Finding["laterality"] });
  const remove = () => actions.remove(finding);
  useKeys("Findings", [
    findings.length > 1 && {
      keys: ["t", "shift+t"],
      label: "Next, previous finding",
      run: (key) => focus.showFinding(around(findings, finding, key === "t" ? 1 : -1)),
    },
    hasKind && {
      keys: ["c"],
      label: "Mass, calcification or distortion",
      run: () => setKind(around(Object.keys(KINDS), finding.kind, 1)),
    },
    {
      keys: ["d"],
      label: "Right or left breast",
      run: () => setSide(finding.laterality === "R" ? "L" : "R"),
    },
    removable && { keys: ["Delete"], label: "Delete the finding", run: remove },
  ]);
  return (
    <Stack gap="xs">
      {findings.length > 1 && (
        <Group gap={4} role="group" aria-label="Findings">
          {findings.map((each) => (
            <Chip
              key={each.id}
              finding={each}
              chosen={each === finding}
              onClick={() => focus.showFinding(each)}
            />
          ))}
        </Group>
      )}
      <Group gap={6} wrap="nowrap">
        <Title order={2} fz="sm" flex={1}>
          Finding {finding.number}{" "}
          <Text span inherit c="dimmed" fw={400}>
            {describeFinding(finding)}
          </Text>
        </Title>
        <SegmentedControl
          aria-label="Side"
          size="xs"
          p={2}
          data={["R", "L"]}
          value={finding.laterality}
          onChange={setSide}
          transitionDuration={0}
        />
        {removable && (
          <Tooltip label="Delete the finding (Del)">
            <ActionIcon
              variant="subtle"
              color="gray"
              aria-label="Delete the finding"
              onClick={remove}
            >
              <IconTrash size="1rem" />
            </ActionIcon>
          </Tooltip>
        )}
      </Group>
      {hasKind && (
        <SegmentedControl
          aria-label="Kind"
          size="xs"
          p={2}
          data={optionsOf(KINDS)}
          value={finding.kind}
          onChange={setKind}
          transitionDuration={0}
        />
      )}
      {focus.stack.slides.length > 1 && <FrameChoice {...{ finding, focus, actions }} />}
    </Stack>
  );
}

function Chip({
  finding,
  chosen,
  onClick,
}: {
  finding: Finding;
  chosen: boolean;
  onClick: () => void;
}) {
  const { icon: Icon, color, label } = STANDINGS[standingOf(finding)];
  const read = finding.labels.some(({ mine }) => mine);
  return (
    <Button
      variant={chosen ? "light" : "default"}
      size="compact-sm"
      aria-label={`Finding ${finding.number}: ${label}${read ? ", read" : ""}`}
      aria-pressed={chosen}
      onClick={onClick}
    >
      <Group gap={4} wrap="nowrap">
        <Icon size="0.875rem" color={`var(--mantine-color-${color}-4)`} />
        {finding.number}
        {read && <IconCheck size="0.75rem" />}
      </Group>
    </Button>
  );
}

function FrameChoice({ finding, focus, actions }: Omit<Props, "study">) {
  const { slide } = focus;
  const number =
    (stackOf(finding, focus.stacks)?.slides.findIndex((each) => isOn(finding, each)) ?? 0) + 1;
  const elsewhere = !isOn(finding, slide);
  const choosable = elsewhere && finding.image === slide.image.id;
  // Another frame is another finding, so choosing one never erases a suspicious result.
  const known = focus.stack.findings.find((each) => !each.box && isOn(each, slide));
  const choose = () =>
    known
      ? focus.showFinding(known)
      : actions.add({ image: slide.image.id, frame: slide.frame }, focus.showFinding);
  const goBack = () => focus.showFinding(finding);
  useKeys("Findings", [
    choosable && { keys: ["shift+f"], label: "Analyse this frame", run: choose },
    { keys: ["Home"], label: "Go to the finding’s frame", run: goBack },
  ]);
  return (
    <Group justify="space-between" wrap="nowrap" h="1.625rem">
      <Anchor component="button" size="sm" c={elsewhere ? "yellow.4" : "dimmed"} onClick={goBack}>
        On frame {number}
      </Anchor>
      {choosable && (
        <Button
          variant="default"
          size="compact-sm"
          rightSection={<Key name="shift+f" hint />}
          onClick={choose}
        >
          {known ? "Result of" : "Analyse"} frame {slide.frame + 1}
        </Button>
      )}
    </Group>
  );
}
