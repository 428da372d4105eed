import { Checkbox, TextInput } from "@mantine/core";
import { useState } from "react";

import { api } from "@/api/client";
import { FormDialog } from "@/components/FormDialog";
import { NewPassword } from "@/features/account/NewPassword";
import { RolePicker } from "@/features/account/roles";
import { EVERY_ROLE, type Role, type User } from "@/features/account/session";

/** Edits `user`, or without one adds a user. */
export function UserDialog({ user, onClose }: { user?: User; onClose: () => void }) {
  const [roles, setRoles] = useState<Role[]>(user?.roles ?? []);
  const options = { meta: { inline: true }, onSuccess: onClose };
  const add = api.useMutation("post", "/api/v1/users/", options);
  const edit = api.useMutation("patch", "/api/v1/users/{id}/", options);

  function save(field: (name: string) => string) {
    const common = { name: field("name"), roles, read_first: !!field("read_first") };
    const password = field("password");
    if (!user) return add.mutate({ body: { ...common, username: field("username"), password } });
    edit.mutate({
      params: { path: { id: user.id } },
      body: { ...common, is_active: !field("disabled"), password: password || undefined },
    });
  }

  return (
    <FormDialog
      title={user ? `Edit ${user.username}` : "Add a user"}
      action="Save"
      mutation={user ? edit : add}
      onSubmit={save}
      onClose={onClose}
    >
      {!user && (
        <TextInput label="Username" name="username" autoComplete="off" required data-autofocus />
      )}
      <TextInput label="Full name" name="name" autoComplete="off" defaultValue={user?.name} />
      {user ? (
        <NewPassword
          label="New password"
          description="Leave it empty to keep the present one"
          required={false}
        />
      ) : (
        <NewPassword label="Password" />
      )}
      <RolePicker offered={EVERY_ROLE} value={roles} onChange={setRoles} />
      {roles.includes("radiologist") && (
        <Checkbox
          name="read_first"
          label="Reads first, before the model’s answer shows"
          defaultChecked={user?.read_first}
        />
      )}
      {user && <Checkbox name="disabled" label="Disabled" defaultChecked={!user.is_active} />}
    </FormDialog>
  );
}
