import { useInterval } from "@mantine/hooks";
import { IconPlayerPause, IconPlayerPlay } from "@tabler/icons-react";

import { ToolButton } from "@/features/viewer/ToolButton";
import { useKeys } from "@/keys/useKeys";

import type { Focus } from "./useFocus";

const FRAME_MS = 66;

/** The keys and the play button for a stack of more than one frame. */
export function Cine({ focus: { stack, slide, indexIn, scroll } }: { focus: Focus }) {
  const [index, frames] = [indexIn(stack), stack.slides.length];
  const player = useInterval(
    () => scroll(stack, (index + 1) % frames),
    slide.image.frame_ms ?? FRAME_MS,
  );
  function step(key: string) {
    player.stop();
    scroll(stack, key === "ArrowUp" ? Math.max(0, index - 1) : Math.min(frames - 1, index + 1));
  }
  useKeys("Viewer", [
    { keys: ["ArrowUp", "ArrowDown"], label: "Previous, next frame", run: step, repeats: true },
  ]);
  return (
    <ToolButton
      icon={player.active ? IconPlayerPause : IconPlayerPlay}
      label="Play or pause"
      shortcut=" "
      pressed={player.active}
      run={player.toggle}
    />
  );
}
