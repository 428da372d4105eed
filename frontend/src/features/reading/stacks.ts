import type { Schemas } from "@/api/client";
import { joined } from "@/components/format";
import type { Frame } from "@/features/viewer/frames";
import { modalityName } from "@/features/worklist/labels";

import { type Finding, foremost, type Study } from "./study";

type Image = Schemas["Image"];
type Series = Schemas["Series"];

export interface Slide extends Frame {
  image: Image;
  frame: number;
}

/** What one viewport scrolls through: an image's frames, or one phase of an MRI series. */
export interface Stack {
  id: string;
  /** The phases of a series share their place, so stepping between them keeps the slice. */
  place: string;
  caption: string;
  /** Such as "RCC". */
  projection: string;
  slides: Slide[];
  findings: Finding[];
}

function slidesOf(image: Image): Slide[] {
  const { id, rows, columns, channels, bits, row_spacing, column_spacing } = image;
  const spacing = row_spacing && column_spacing ? [row_spacing, column_spacing] : null;
  const window = { width: image.window_width, level: image.window_centre };
  return Array.from({ length: image.frames }, (_, frame) => ({
    ...{ image, frame, rows, columns, channels, bits, window, spacing },
    url: `/api/v1/images/${id}/frames/${frame}/`,
  }));
}

function stacksOfSeries(series: Series, study: Study): Stack[] {
  const findingsOn = (images: Image[]) => {
    const ids = new Set(images.map(({ id }) => id));
    return study.findings.filter(({ image }) => ids.has(image));
  };
  if (series.is_volume) {
    const phases = [...new Set(series.images.map(({ phase }) => phase))];
    return phases.map((phase, index) => {
      const slides = series.images.filter((image) => image.phase === phase).flatMap(slidesOf);
      return {
        // A series that gains slices, or is put in order after its upload, becomes another stack.
        id: slides.map(({ url }) => url).join(),
        place: series.id,
        caption: joined(phases.length > 1 && `Phase ${index + 1}`, series.description || "MRI"),
        projection: "",
        slides,
        findings: findingsOn(series.images),
      };
    });
  }
  return series.images.map((image) => {
    const findings = findingsOn([image]);
    const projection = image.view && `${image.laterality}${image.view}`;
    const kind = modalityName(findings[0]?.modality ?? "") || "Image";
    const caption = projection || joined(kind, image.laterality);
    return {
      id: image.id,
      place: image.id,
      caption,
      projection,
      slides: slidesOf(image),
      findings,
    };
  });
}

export function stacksOf(study: Study): Stack[] {
  return study.series.flatMap((series) => stacksOfSeries(series, study));
}

export function isOn(finding: Finding, slide: Slide): boolean {
  return finding.image === slide.image.id && finding.frame === slide.frame;
}

export function stackOf(finding: Finding | undefined, stacks: Stack[]): Stack | undefined {
  return finding && stacks.find(({ slides }) => slides.some((slide) => isOn(finding, slide)));
}

/** The index of the slide that a stack opens on: its finding's, in whichever phase that lies. */
export function openingIndex(
  stack: Stack,
  stacks: Stack[],
  finding = foremost(stack.findings),
): number {
  const index =
    finding && stackOf(finding, stacks)?.slides.findIndex((slide) => isOn(finding, slide));
  return Math.min(index ?? 0, stack.slides.length - 1);
}

/** As mammograms are hung: the right breast on the left, back to back with the other. */
export const FOUR_VIEWS = ["RCC", "LCC", "RMLO", "LMLO"];

/** The stack for each of the four views, or nothing unless the study has at least two of them. */
export function fourViews(stacks: Stack[], preferred?: Stack): (Stack | undefined)[] | null {
  const hung = FOUR_VIEWS.map((view) =>
    [preferred, ...stacks].find((stack) => stack?.projection === view),
  );
  return hung.filter(Boolean).length > 1 ? hung : null;
}
