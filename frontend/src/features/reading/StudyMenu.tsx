import { ActionIcon, Menu, Text } from "@mantine/core";
import { IconDots, IconDownload, IconTrash, IconUser, IconUserEdit } from "@tabler/icons-react";
import { useState } from "react";
import { useNavigate } from "react-router";

import { api } from "@/api/client";
import { download } from "@/api/download";
import { count } from "@/components/format";
import { FormDialog } from "@/components/FormDialog";
import { AttachDialog } from "@/features/patients/AttachDialog";
import { Key } from "@/keys/Key";
import { useKeys } from "@/keys/useKeys";

import type { Study } from "./study";

export function StudyMenu({ study, onDeleted }: { study: Study; onDeleted: () => void }) {
  const navigate = useNavigate();
  const [dialog, setDialog] = useState<"attach" | "delete" | null>(null);
  const close = () => setDialog(null);
  const remove = api.useMutation("delete", "/api/v1/studies/{id}/", {
    meta: { inline: true, refresh: false },
    onSuccess: onDeleted,
  });
  const items = [
    {
      key: "o",
      icon: IconUser,
      label: "Patient history",
      run: () => navigate(`/patients/${study.patient.id}`),
    },
    {
      key: "shift+a",
      icon: IconUserEdit,
      label: study.patient.identifier ? "Correct the patient" : "Attach to a patient",
      run: () => setDialog("attach"),
    },
    {
      key: "shift+d",
      icon: IconDownload,
      label: "Download de-identified",
      run: () => download(`/api/v1/studies/${study.id}/deidentified/`, "de-identified.zip"),
    },
    {
      key: "shift+Delete",
      icon: IconTrash,
      label: "Delete the study",
      run: () => setDialog("delete"),
    },
  ];
  useKeys(
    "Cases",
    items.map(({ key, label, run }) => ({ keys: [key], label, run })),
  );
  return (
    <>
      <Menu position="bottom-end">
        <Menu.Target>
          <ActionIcon variant="default" size="input-xs" aria-label="More for this study">
            <IconDots size="1rem" />
          </ActionIcon>
        </Menu.Target>
        <Menu.Dropdown>
          {items.map(({ key, icon: Icon, label, run }) => (
            <Menu.Item
              key={key}
              leftSection={<Icon size="1rem" />}
              rightSection={<Key name={key} hint />}
              onClick={run}
            >
              {label}
            </Menu.Item>
          ))}
        </Menu.Dropdown>
      </Menu>
      {dialog === "attach" && <AttachDialog study={study} onClose={close} />}
      {dialog === "delete" && (
        <FormDialog
          title="Delete this study?"
          action="Delete"
          danger
          mutation={remove}
          onClose={close}
          onSubmit={() => remove.mutate({ params: { path: { id: study.id } } })}
        >
          <Text size="sm">
            This removes {count(study.image_count, "image")} and the results, and cannot be undone.
          </Text>
        </FormDialog>
      )}
    </>
  );
}
