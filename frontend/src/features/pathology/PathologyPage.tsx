import { Anchor, Button } from "@mantine/core";
import { notifications } from "@mantine/notifications";
import { IconFileSpreadsheet } from "@tabler/icons-react";
import { useMutation } from "@tanstack/react-query";
import { useRef } from "react";
import { Link } from "react-router";

import { client, dataOf } from "@/api/client";
import { DropAnywhere } from "@/components/DropAnywhere";
import { Empty } from "@/components/Empty";
import { count } from "@/components/format";
import { FormError, Loading } from "@/components/Loaded";
import { Page } from "@/components/Page";
import { Panel } from "@/components/Panel";
import { Key } from "@/keys/Key";
import { useKeys } from "@/keys/useKeys";

import { Preview } from "./Preview";

function previewOf(file: File) {
  const form = new FormData();
  form.append("file", file);
  return dataOf(client.POST("/api/v1/pathology/preview/", { body: form as never }));
}

export function PathologyPage() {
  const preview = useMutation({ mutationFn: previewOf, meta: { inline: true, refresh: false } });
  const input = useRef<HTMLInputElement>(null);
  const choose = () => input.current?.click();
  const read = ([file]: File[]) => file && preview.mutate(file);
  useKeys("Pathology", [{ keys: ["o"], label: "Choose a file", run: choose }]);

  function onRecorded(recorded: number) {
    notifications.show({ color: "teal", message: `${count(recorded, "result")} recorded.` });
    // The same file again: what was recorded shows as such, and what was not stays in sight.
    preview.mutate(preview.variables as File);
  }

  const button = (
    <Button
      variant={preview.data ? "default" : "filled"}
      rightSection={<Key name="o" hint />}
      onClick={choose}
    >
      Choose a file
    </Button>
  );
  return (
    <Page
      title="Pathology results"
      description={
        <>
          Import a laboratory’s list. For one result, open its case among those{" "}
          <Anchor
            component={Link}
            to="/worklist?view=awaiting_pathology"
            inherit
            underline="always"
          >
            awaiting pathology
          </Anchor>
          .
        </>
      }
      actions={preview.data && button}
    >
      <input
        ref={input}
        id="pathology-file"
        type="file"
        hidden
        onChange={({ currentTarget }) => {
          read([...(currentTarget.files ?? [])]);
          currentTarget.value = "";
        }}
      />
      <DropAnywhere title="Drop to preview" onFiles={read}>
        A CSV or Excel file of pathology results.
      </DropAnywhere>
      <FormError error={preview.error} />
      {preview.isPending && <Loading />}
      {preview.data && <Preview rows={preview.data.rows} onRecorded={onRecorded} />}
      {!preview.isPending && !preview.data && (
        <Panel>
          <Empty
            icon={IconFileSpreadsheet}
            color="sky"
            title="Drop a CSV or Excel file"
            actions={button}
          >
            It needs columns for the patient id, the side and the result, and may have one for the
            accession number. You see what matched before anything is recorded.
          </Empty>
        </Panel>
      )}
    </Page>
  );
}
