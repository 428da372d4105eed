import { Alert, Button, Center, Loader } from "@mantine/core";
import { IconAlertTriangle } from "@tabler/icons-react";
import type { ReactNode } from "react";

import { messageOf } from "@/api/errors";

import { Empty } from "./Empty";

export function Loading() {
  return (
    <Center py="6rem" role="status" aria-label="Loading">
      <Loader size="sm" color="dark.2" />
    </Center>
  );
}

export function Failure({ error, retry }: { error: unknown; retry: () => unknown }) {
  const again = (
    <Button variant="default" onClick={() => retry()}>
      Try again
    </Button>
  );
  return (
    <div role="alert">
      <Empty icon={IconAlertTriangle} color="red" title="This could not be loaded" actions={again}>
        {messageOf(error)}
      </Empty>
    </div>
  );
}

/** The server's answer to a form that it refused. */
export function FormError({ error }: { error: unknown }) {
  if (!error) return null;
  return (
    <Alert color="red" p="xs" icon={<IconAlertTriangle size="1rem" />}>
      {messageOf(error)}
    </Alert>
  );
}

interface Props<Data> {
  query: { data: Data | undefined; error: unknown; refetch: () => unknown };
  children: (data: Data) => ReactNode;
}

/** Shows a query's loading and error states. Data already shown outlives a failed refresh. */
export function Loaded<Data>({ query, children }: Props<Data>) {
  if (query.data !== undefined) return children(query.data);
  return query.error ? <Failure error={query.error} retry={query.refetch} /> : <Loading />;
}
