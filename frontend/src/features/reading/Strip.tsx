import { Text, UnstyledButton } from "@mantine/core";

import { STANDINGS } from "@/features/worklist/standing";
import { Thumbnail } from "@/features/worklist/Thumbnail";
import { useKeys } from "@/keys/useKeys";

import classes from "./room.module.css";
import { foremost, standingOf } from "./study";
import { around, type Focus } from "./useFocus";

const reveal = (button: HTMLElement | null) => void button?.scrollIntoView({ block: "nearest" });

/** A study's images. Of two strips on a screen, the keys act on the `active` one. */
export function Strip({ focus, active = true }: { focus: Focus; active?: boolean }) {
  const { stacks, stack, showStack } = focus;
  useKeys("Viewer", [
    active && {
      keys: ["ArrowLeft", "ArrowRight"],
      label: "Previous, next image",
      run: (key) => showStack(around(stacks, stack, key === "ArrowLeft" ? -1 : 1)),
    },
  ]);
  return (
    <div role="group" className={classes.strip} aria-label="Images">
      {stacks.map((each) => {
        const finding = foremost(each.findings);
        const {
          icon: Icon,
          color,
          label,
        } = STANDINGS[finding ? standingOf(finding) : "not_analysed"];
        return (
          <UnstyledButton
            key={each.id}
            ref={each === stack ? reveal : undefined}
            className={classes.thumbnail}
            aria-current={each === stack}
            title={`${each.caption}: ${label}`}
            onClick={() => showStack(each)}
          >
            <Thumbnail
              image={each.slides[each.slides.length >> 1]?.image.id ?? null}
              size="4.25rem"
            />
            <Icon
              className={classes.mark}
              size="1.1rem"
              color={`var(--mantine-color-${color}-4)`}
            />
            <Text size="xs" ta="center" truncate>
              {each.caption}
            </Text>
          </UnstyledButton>
        );
      })}
    </div>
  );
}
