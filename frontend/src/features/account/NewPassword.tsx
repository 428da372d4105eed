import { PasswordInput, type PasswordInputProps } from "@mantine/core";

export function NewPassword(props: PasswordInputProps) {
  return (
    <PasswordInput
      name="password"
      description="At least 10 characters"
      autoComplete="new-password"
      required
      {...props}
    />
  );
}
