import { Center, Text } from "@mantine/core";
import { IconLayoutGrid } from "@tabler/icons-react";
import { useRef, useState } from "react";

import type { Draft } from "@/features/viewer/Boxes";
import type { Hang, Stage, Tool } from "@/features/viewer/Stage";
import { Toolbar } from "@/features/viewer/Toolbar";
import { ToolButton } from "@/features/viewer/ToolButton";

import { Cine } from "./Cine";
import { HeatControls } from "./heat";
import classes from "./room.module.css";
import { FOUR_VIEWS, fourViews, type Slide, type Stack } from "./stacks";
import { StackView } from "./StackView";
import type { Actions } from "./useActions";
import type { Focus } from "./useFocus";

/** The toolbar and the viewports: one, or the four views of a mammogram. */
export function Lightbox({ focus, actions }: { focus: Focus; actions: Actions }) {
  const { stack, stacks } = focus;
  const stage = useRef<Stage>(null);
  const [chosenTool, setTool] = useState<Tool>();
  const [allFour, setAllFour] = useState(true);
  const needsBox = stack.findings.some(({ analysis }) => analysis?.status === "needs_roi");
  const tool = chosenTool ?? (needsBox ? "box" : "window");
  const hung = fourViews(stacks, stack);
  const hangable = hung?.includes(stack);

  function onShaped({ id, box }: Draft, { image, frame }: Slide) {
    const moved = stacks.flatMap(({ findings }) => findings).find((each) => each.id === id);
    return moved
      ? actions.change(moved, { box })
      : actions.add({ image: image.id, frame, box }, focus.showFinding);
  }

  const view = (shown: Stack, hang: Hang) => (
    <StackView
      key={`${shown.id} ${hang}`}
      ref={shown === stack ? stage : undefined}
      stack={shown}
      active={hang ? shown === stack : undefined}
      onActivate={() => focus.showStack(shown)}
      {...{ focus, tool, hang, onShaped }}
    />
  );
  const absent = (name?: string) => (
    <Center key={name} bg="black">
      <Text size="sm" c="dimmed">
        No {name}
      </Text>
    </Center>
  );

  return (
    <section className={classes.lightbox} aria-label="Viewer">
      <Toolbar stage={stage} tool={tool} onTool={setTool} withBoxes>
        {hangable && (
          <ToolButton
            icon={IconLayoutGrid}
            label="Four views"
            shortcut="v"
            pressed={allFour}
            run={() => setAllFour(!allFour)}
          />
        )}
        {stack.slides.length > 1 && <Cine key={stack.id} focus={focus} />}
        <HeatControls />
      </Toolbar>
      <div className={classes.viewports} data-columns={hangable && allFour ? 2 : 1}>
        {hangable && allFour
          ? hung?.map((each, place) =>
              each ? view(each, place % 2 ? -1 : 1) : absent(FOUR_VIEWS[place]),
            )
          : view(stack, 0)}
      </div>
    </section>
  );
}
