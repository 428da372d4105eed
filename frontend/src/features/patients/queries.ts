import { keepPreviousData } from "@tanstack/react-query";
import { useParams } from "react-router";

import { api, type Schemas } from "@/api/client";
import { formatDate, joined } from "@/components/format";
import { searchHeader } from "@/components/SearchBox";

export type PatientHistory = Schemas["PatientHistory"];

export function usePatients(search: string, page = 1) {
  const request = { params: { query: { page } }, headers: searchHeader(search) };
  return api.useQuery("get", "/api/v1/patients/", request, { placeholderData: keepPreviousData });
}

/** The patient that the address names. */
export function usePatient() {
  const id = useParams().id as string;
  return api.useQuery("get", "/api/v1/patients/{id}/", { params: { path: { id } } });
}

export function particulars({
  identifier,
  birth_date,
  sex,
  synthetic,
}: Schemas["Patient"]): string {
  return joined(
    identifier,
    birth_date && `Born ${formatDate(birth_date)}`,
    sex,
    synthetic && "Synthetic",
  );
}
