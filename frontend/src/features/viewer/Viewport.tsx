import { Loader, Slider } from "@mantine/core";
import { type ReactNode, type Ref, useEffect, useImperativeHandle, useRef, useState } from "react";
import { flushSync } from "react-dom";

import { joined } from "@/components/format";
import { Failure } from "@/components/Loaded";

import type { Frame } from "./frames";
import { type Hang, Stage, type Tool, type View } from "./Stage";
import classes from "./viewer.module.css";

export interface ViewportProps {
  /** Read once: give the viewport a new `key` to show another stack. */
  frames: Frame[];
  index: number;
  onIndex: (index: number) => void;
  tool: Tool;
  caption: string;
  hang?: Hang;
  /** Set in a layout of several viewports, where the keys act on the active one. */
  active?: boolean;
  onActivate?: () => void;
  ref?: Ref<Stage | null>;
  /** What is drawn over the picture, kept in step with it. */
  children?: (view: View) => ReactNode;
}

export function Viewport(props: ViewportProps) {
  const { index, onIndex, tool, caption, hang = 0, active, onActivate, ref, children } = props;
  const [frames] = useState(props.frames);
  const element = useRef<HTMLDivElement>(null);
  const [stage, setStage] = useState<Stage | null>(null);
  const [view, setView] = useState<View | null>(null);
  const [failure, setFailure] = useState<{ index: number; error: unknown } | null>(null);
  const failed = failure?.index === index;

  useImperativeHandle<Stage | null, Stage | null>(ref, () => (view ? stage : null), [stage, view]);
  useEffect(() => {
    // Overlays are painted in the same frame as the picture, so they never trail a drag.
    const onView = (next: View) => flushSync(() => setView(next));
    const opened = new Stage(element.current as HTMLDivElement, frames, hang, onView);
    setStage(opened);
    return () => opened.close();
  }, [frames, hang]);
  useEffect(() => stage?.choose(tool), [stage, tool]);
  useEffect(() => {
    if (!failed) stage?.show(index).catch((error: unknown) => setFailure({ index, error }));
  }, [stage, index, failed]);

  const last = frames.length - 1;
  return (
    <div
      className={classes.viewport}
      role="group"
      aria-label={`Image: ${caption}`}
      aria-busy={view?.index !== index && !failed}
      data-active={active}
      data-hang={hang}
      onPointerDownCapture={onActivate}
      onContextMenu={(event) => event.preventDefault()}
      onWheelCapture={({ ctrlKey, deltaY }) => {
        if (!ctrlKey) onIndex(Math.min(last, Math.max(0, index + Math.sign(deltaY))));
      }}
    >
      {/* Overlays sit inside Cornerstone's element, so the wheel and drags pass through them. */}
      <div ref={element} className={classes.fill}>
        {view && children?.(view)}
      </div>
      <span className={classes.caption}>{caption}</span>
      {view && (
        <span className={classes.readout}>
          {joined(
            view.flipped && "Flipped",
            view.inverted && "Inverted",
            last > 0 && `Frame ${view.index + 1} of ${last + 1}`,
            `W ${Math.round(view.window.width)} L ${Math.round(view.window.level)}`,
            `${Math.round(Math.abs(view.matrix.a) * 100)}%`,
          )}
        </span>
      )}
      {last > 0 && (
        <Slider
          className={classes.frames}
          thumbLabel="Frame"
          size="xs"
          label={null}
          max={last}
          value={index}
          onChange={onIndex}
        />
      )}
      {failed ? (
        <div className={classes.cover}>
          <Failure error={failure.error} retry={() => setFailure(null)} />
        </div>
      ) : (
        !view && (
          <div className={classes.cover}>
            <Loader size="sm" color="dark.3" />
          </div>
        )
      )}
    </div>
  );
}
