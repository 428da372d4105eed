import { Stack } from "@mantine/core";

import { useUser } from "@/features/account/session";
import { ResultPanel } from "@/features/result/ResultPanel";

import { FindingPicker } from "./FindingPicker";
import { Lightbox } from "./Lightbox";
import { ReadBar } from "./ReadBar";
import classes from "./room.module.css";
import { Statements } from "./Statements";
import { Strip } from "./Strip";
import type { Study } from "./study";
import type { Actions } from "./useActions";
import { useFocus } from "./useFocus";

export function Case({ study, actions }: { study: Study; actions: Actions }) {
  const focus = useFocus(study);
  const { finding } = focus;
  const mayLabel = useUser().has("radiologist");
  return (
    <div className={classes.case}>
      {focus.stacks.length > 1 && <Strip focus={focus} />}
      <Lightbox focus={focus} actions={actions} />
      {finding && (
        <aside className={classes.panel} aria-label="Result and reading">
          <Stack className={classes.details} gap="xs" tabIndex={0}>
            <FindingPicker {...{ study, finding, focus, actions }} />
            <ResultPanel
              finding={finding}
              analyse={(request) => actions.analyse(finding, request)}
            />
            <Statements {...{ study, finding, actions }} />
          </Stack>
          <ReadBar {...{ study, finding, actions, mayLabel }} />
        </aside>
      )}
    </div>
  );
}
