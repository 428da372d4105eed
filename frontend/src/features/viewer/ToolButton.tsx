import { ActionIcon, Group, Tooltip } from "@mantine/core";
import type { Icon } from "@tabler/icons-react";

import { Key } from "@/keys/Key";
import { useKeys } from "@/keys/useKeys";

interface Props {
  icon: Icon;
  label: string;
  shortcut: string;
  run: () => void;
  pressed?: boolean;
  repeats?: boolean;
}

/** A toolbar button together with its key, so that neither exists without the other. */
export function ToolButton({ icon: Icon, label, shortcut, run, pressed, repeats }: Props) {
  useKeys("Viewer", [{ keys: [shortcut], label, run, repeats }]);
  const tip = (
    <Group gap="xs">
      {label} <Key name={shortcut} />
    </Group>
  );
  return (
    <Tooltip label={tip} position="bottom">
      <ActionIcon
        variant={pressed ? "light" : "subtle"}
        color={pressed ? "sky" : "dark.1"}
        size="2rem"
        aria-label={label}
        aria-pressed={pressed}
        onClick={run}
        // A click leaves the focus where it was, so Enter and the arrows still reach the image.
        onMouseDown={(event) => event.preventDefault()}
      >
        <Icon size="1.15rem" stroke={1.6} />
      </ActionIcon>
    </Tooltip>
  );
}
