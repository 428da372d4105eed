import { Enums, getShouldUseCPURendering, type Types } from "@cornerstonejs/core";
import { annotation, Enums as ToolEnums, ToolGroupManager } from "@cornerstonejs/tools";

import { engine, TOOLS } from "./engine";
import { type Frame, imageIdOf, loadFrame, prefetchFrame } from "./frames";

const { MouseBindings, KeyboardBindings } = ToolEnums;
const NEIGHBOURS = 3;

/** What a drag does. Boxes are drawn over the viewport, not by Cornerstone. */
export type Tool = keyof typeof TOOLS | "box";

/** Which side of the viewport the picture starts against: -1 left, 1 right, 0 neither. */
export type Hang = -1 | 0 | 1;

/** Where the picture now is, and how it is shown. */
export interface View {
  index: number;
  /** From image pixels, counted from the top left corner, to CSS pixels in the viewport. */
  matrix: DOMMatrix;
  window: Frame["window"];
  inverted: boolean;
  /** The reader must be told of a mirrored picture, since it swaps the anatomy's sides. */
  flipped: boolean;
}

let stages = 0;

/** One Cornerstone viewport that shows one stack of frames, and the commands that act on it. */
export class Stage {
  private readonly id = `stage-${++stages}`;
  private readonly viewport: Types.IStackViewport;
  private readonly tools;
  private readonly resizing = new ResizeObserver(() => this.wasResized());
  private wanted: number | null = null;
  private started = false;

  constructor(
    private readonly element: HTMLDivElement,
    private readonly frames: Frame[],
    private readonly hang: Hang,
    onView: (view: View) => void,
  ) {
    engine.enableElement({ viewportId: this.id, element, type: Enums.ViewportType.STACK });
    // With the focus, which a click would give it, Cornerstone swallows every key, even Tab.
    element.removeAttribute("tabindex");
    this.viewport = engine.getViewport(this.id) as Types.IStackViewport;
    this.tools = ToolGroupManager.createToolGroup(this.id);
    this.tools?.addViewport(this.id, engine.id);
    for (const { toolName } of Object.values(TOOLS)) this.tools?.addTool(toolName);
    element.addEventListener(Enums.Events.IMAGE_RENDERED, () => {
      if (this.wanted !== null && this.viewport.getCornerstoneImage()) onView(this.view());
    });
    this.resizing.observe(element);
  }

  close(): void {
    this.wanted = null;
    this.resizing.disconnect();
    ToolGroupManager.destroyToolGroup(this.id);
    engine.disableElement(this.id);
  }

  async show(index: number): Promise<void> {
    this.wanted = index;
    await loadFrame(this.frames[index] as Frame);
    if (this.wanted !== index) return;
    if (this.started) {
      await this.viewport.setImageIdIndex(index);
    } else {
      this.started = true;
      await this.viewport.setStack(this.frames.map(imageIdOf), index);
      if (this.wanted !== null) this.align();
    }
    const nearby = this.frames.slice(Math.max(0, index - NEIGHBOURS), index + NEIGHBOURS + 1);
    nearby.forEach(prefetchFrame);
  }

  choose(tool: Tool): void {
    // In a stack the bare wheel turns the frames.
    const modifierKey = this.frames.length > 1 ? KeyboardBindings.Ctrl : undefined;
    const always = {
      window: [],
      length: [],
      pan: [{ mouseButton: MouseBindings.Auxiliary }],
      zoom: [
        { mouseButton: MouseBindings.Secondary },
        { mouseButton: MouseBindings.Wheel, modifierKey },
      ],
    };
    for (const name of Object.keys(TOOLS) as (keyof typeof TOOLS)[]) {
      const primary = name === tool ? [{ mouseButton: MouseBindings.Primary }] : [];
      const bindings = [...always[name], ...primary];
      this.tools?.setToolPassive(TOOLS[name].toolName, { removeAllBindings: true });
      if (bindings.length) this.tools?.setToolActive(TOOLS[name].toolName, { bindings });
    }
  }

  zoom(factor: number): void {
    const { parallelScale = 1 } = this.viewport.getCamera();
    this.viewport.setCamera({ parallelScale: parallelScale / factor });
    this.viewport.render();
  }

  /** Moves the picture by so many CSS pixels. */
  pan(right: number, down: number): void {
    const { clientWidth, clientHeight } = this.element;
    const { position: [, , z] = [0, 0, 0] } = this.viewport.getCamera();
    const focalPoint = this.viewport.canvasToWorld([
      clientWidth / 2 - right,
      clientHeight / 2 - down,
    ]);
    this.viewport.setCamera({ focalPoint, position: [focalPoint[0], focalPoint[1], z] });
    this.viewport.render();
  }

  /** Shifts the level by a share of the width, and scales the width. */
  adjustWindow(shift: number, scale: number): void {
    const { width, level } = this.view().window;
    this.setWindow({ width: Math.max(2, width * scale), level: level + shift * width });
  }

  private setWindow({ width, level }: Frame["window"]): void {
    this.viewport.setProperties({
      voiRange: { lower: level - width / 2, upper: level + width / 2 },
    });
    this.viewport.render();
  }

  invert(): void {
    this.viewport.setProperties({ invert: !this.viewport.getProperties().invert });
    this.viewport.render();
  }

  flip(axis: "flipHorizontal" | "flipVertical"): void {
    this.viewport.setCamera({ [axis]: !this.viewport.getCamera()[axis] });
    this.viewport.render();
  }

  reset(): void {
    this.viewport.setCamera({ flipHorizontal: false, flipVertical: false });
    this.viewport.resetCamera();
    this.viewport.setProperties({ invert: false });
    this.setWindow((this.frames[this.viewport.getCurrentImageIdIndex()] as Frame).window);
    const lengths = annotation.state.getAnnotations(TOOLS.length.toolName, this.element) ?? [];
    for (const { annotationUID = "" } of [...lengths]) {
      annotation.state.removeAnnotation(annotationUID);
    }
    this.align();
  }

  private align(): void {
    const width = this.view().matrix.a * (this.frames[0] as Frame).columns;
    this.pan((this.hang * (this.element.clientWidth - width)) / 2, 0);
  }

  private wasResized(): void {
    if (this.viewport.getCornerstoneImage()) engine.resize(true, true);
  }

  private view(): View {
    const index = this.viewport.getCurrentImageIdIndex();
    const [down = 1, across = 1] = this.frames[index]?.spacing ?? [];
    // The world's origin is the first pixel's corner on a plain canvas, but its centre in WebGL.
    const shift = getShouldUseCPURendering() ? 0 : 0.5;
    const at = (x: number, y: number) =>
      this.viewport.worldToCanvas([(x - shift) * across, (y - shift) * down, 0]);
    // Cornerstone works in 32-bit floats, so the axes are measured over a long run.
    const run = 1000;
    const [[e, f], [xx, xy], [yx, yy]] = [at(0, 0), at(run, 0), at(0, run)];
    const axes = [xx - e, xy - f, yx - e, yy - f].map((length) => length / run);
    const matrix = new DOMMatrix([...axes, e, f]);
    const { voiRange, invert } = this.viewport.getProperties();
    const { lower = 0, upper = 0 } = voiRange ?? {};
    return {
      index,
      matrix,
      window: { width: upper - lower, level: (upper + lower) / 2 },
      inverted: !!invert,
      flipped: matrix.a <= 0 || matrix.d <= 0,
    };
  }
}
