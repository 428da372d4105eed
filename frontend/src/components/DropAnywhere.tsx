import { Center, Overlay } from "@mantine/core";
import { useWindowEvent } from "@mantine/hooks";
import { IconUpload } from "@tabler/icons-react";
import { fromEvent } from "file-selector";
import { useState } from "react";

import { Empty } from "./Empty";

interface Props {
  title: string;
  children: string;
  /** Folders arrive as the files inside them. */
  onFiles: (files: File[]) => void;
}

export function DropAnywhere({ title, children, onFiles }: Props) {
  const [over, setOver] = useState(false);
  function accept(event: DragEvent) {
    if (!event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    setOver(true);
  }
  useWindowEvent("dragenter", accept);
  useWindowEvent("dragover", accept);
  useWindowEvent("drop", (event) => {
    event.preventDefault();
    setOver(false);
    void fromEvent(event).then((files) => files.length && onFiles(files as File[]));
  });
  if (!over) return null;
  return (
    <Overlay fixed backgroundOpacity={0.85} zIndex={1000} p="xl" onDragLeave={() => setOver(false)}>
      <Center h="100%" bd="2px dashed sky" bdrs="lg" style={{ pointerEvents: "none" }}>
        <Empty icon={IconUpload} color="sky" title={title}>
          {children}
        </Empty>
      </Center>
    </Overlay>
  );
}
