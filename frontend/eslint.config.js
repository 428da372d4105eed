import js from "@eslint/js";
import reactHooks from "eslint-plugin-react-hooks";
import { defineConfig, globalIgnores } from "eslint/config";
import typescript from "typescript-eslint";

export default defineConfig(
  globalIgnores(["src/api/schema.ts"]),
  js.configs.recommended,
  typescript.configs.strict,
  reactHooks.configs.flat.recommended,
  { rules: { eqeqeq: ["error", "smart"], "no-console": "error" } },
);
