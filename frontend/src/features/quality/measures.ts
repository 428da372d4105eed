import type { Schemas } from "@/api/client";
import { formatShare } from "@/features/models/figures";

export type Rate = Schemas["Rate"];
export type Measure = keyof Schemas["Rates"];

/** `of` names what a rate's total counts. */
export const MEASURES: Record<Measure, { title: string; of: string; means: string }> = {
  sensitivity: {
    title: "Sensitivity",
    of: "cancers",
    means: "Confirmed cancers called suspicious",
  },
  specificity: {
    title: "Specificity",
    of: "benign lesions",
    means: "Confirmed benign lesions not called suspicious",
  },
  missed: {
    title: "Cancers missed",
    of: "cancers",
    means: "Confirmed cancers called low suspicion",
  },
  pathology_agreement: {
    title: "Agreement with pathology",
    of: "results",
    means: "Among suspicious and low-suspicion results",
  },
  blind_agreement: {
    title: "Agreement with blind reads",
    of: "results",
    means: "Reads made before the answer was shown",
  },
  informed_agreement: {
    title: "Agreement with informed reads",
    of: "results",
    means: "Reads made after it, which may only echo it",
  },
  suspicious: {
    title: "Called suspicious",
    of: "results",
    means: "Scored findings called suspicious",
  },
  indeterminate: {
    title: "Indeterminate",
    of: "results",
    means: "Scored findings called indeterminate",
  },
  uncertain: { title: "Uncertain", of: "results", means: "Scored findings marked for review" },
  refused: {
    title: "Refused",
    of: "findings",
    means: "Findings that the input gate would not score",
  },
};

/** A refusal names no version, so within one version there is no such rate, rather than 0%. */
export function rateOf(rates: Schemas["Rates"], measure: Measure, ofVersion: boolean): Rate {
  const rate = rates[measure];
  return measure === "refused" && ofVersion ? { ...rate, total: 0, value: null } : rate;
}

export function formatInterval({ low, high }: Rate): string {
  return `${formatShare(low).replace("%", "")}–${formatShare(high)}`;
}

export function formatCounts({ events, total }: Rate): string {
  return `${events.toLocaleString("en")} of ${total.toLocaleString("en")}`;
}
