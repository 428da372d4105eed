import { Divider, Group } from "@mantine/core";
import {
  IconBrightnessHalf,
  IconContrast2,
  IconFlipHorizontal,
  IconFlipVertical,
  IconHandStop,
  IconMarquee2,
  IconRestore,
  IconRuler2,
  IconZoomIn,
  IconZoomOut,
} from "@tabler/icons-react";
import type { ReactNode, RefObject } from "react";

import { useKeys } from "@/keys/useKeys";

import { ARROWS } from "./Boxes";
import type { Point } from "./geometry";
import type { Stage, Tool } from "./Stage";
import { ToolButton } from "./ToolButton";
import classes from "./viewer.module.css";

const PAN = 40;
const ZOOM = 1.25;
const TOOLS = [
  { name: "window", icon: IconBrightnessHalf, label: "Window and level", shortcut: "w" },
  { name: "pan", icon: IconHandStop, label: "Pan", shortcut: "p" },
  { name: "length", icon: IconRuler2, label: "Measure a length", shortcut: "l" },
  { name: "box", icon: IconMarquee2, label: "Box a finding", shortcut: "x" },
] as const;

interface Props {
  /** The viewport that commands act on. */
  stage: RefObject<Stage | null>;
  tool: Tool;
  onTool: (tool: Tool) => void;
  withBoxes: boolean;
  children?: ReactNode;
}

export function Toolbar({ stage, tool, onTool, withBoxes, children }: Props) {
  function pan(key: string) {
    const { x, y } = ARROWS[key.replace("shift+", "")] as Point;
    stage.current?.pan(x * PAN, y * PAN);
  }
  useKeys("Viewer", [
    {
      keys: Object.keys(ARROWS).map((key) => `shift+${key}`),
      label: "Pan by keys",
      run: pan,
      repeats: true,
    },
    {
      keys: [",", "."],
      label: "Darker, brighter",
      run: (key) => stage.current?.adjustWindow(key === "," ? 0.04 : -0.04, 1),
      repeats: true,
    },
    {
      keys: ["<", ">"],
      label: "Less contrast, more contrast",
      run: (key) => stage.current?.adjustWindow(0, key === "<" ? 1.1 : 1 / 1.1),
      repeats: true,
    },
  ]);
  return (
    <Group className={classes.toolbar} gap={2} role="toolbar" aria-label="Viewer">
      {TOOLS.filter(({ name }) => withBoxes || name !== "box").map(({ name, ...button }) => (
        <ToolButton key={name} {...button} pressed={tool === name} run={() => onTool(name)} />
      ))}
      <Divider orientation="vertical" m={6} />
      <ToolButton
        icon={IconZoomIn}
        label="Zoom in"
        shortcut="+"
        repeats
        run={() => stage.current?.zoom(ZOOM)}
      />
      <ToolButton
        icon={IconZoomOut}
        label="Zoom out"
        shortcut="-"
        repeats
        run={() => stage.current?.zoom(1 / ZOOM)}
      />
      <ToolButton
        icon={IconContrast2}
        label="Invert"
        shortcut="i"
        run={() => stage.current?.invert()}
      />
      <ToolButton
        icon={IconFlipHorizontal}
        label="Flip left to right"
        shortcut="shift+h"
        run={() => stage.current?.flip("flipHorizontal")}
      />
      <ToolButton
        icon={IconFlipVertical}
        label="Flip top to bottom"
        shortcut="shift+v"
        run={() => stage.current?.flip("flipVertical")}
      />
      <ToolButton
        icon={IconRestore}
        label="Reset the view and its lengths"
        shortcut="r"
        run={() => stage.current?.reset()}
      />
      {children}
    </Group>
  );
}
