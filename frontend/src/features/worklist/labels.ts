import type { Schemas } from "@/api/client";

export const MODALITIES = {
  ultrasound: "Ultrasound",
  mammography: "Mammography",
  histopathology: "Histopathology",
  mri: "MRI",
};
export type Modality = keyof typeof MODALITIES;

export const SIDES = { L: "Left", R: "Right" };

export const modalityName = (modality: string) => MODALITIES[modality as Modality] ?? "";
export const modalityNames = (modalities: string[]) => modalities.map(modalityName).join(", ");
export const sideName = (side: string) => SIDES[side as keyof typeof SIDES] ?? "";

export function patientName({ name, identifier }: Schemas["Patient"]): string {
  return name || identifier;
}

/** A record of names as a select's options. */
export function optionsOf(names: Record<string, string>) {
  return Object.entries(names).map(([value, label]) => ({ value, label }));
}
