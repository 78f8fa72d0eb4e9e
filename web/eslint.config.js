import js from "@eslint/js";
import hooks from "eslint-plugin-react-hooks";
import { defineConfig } from "eslint/config";
import typescript from "typescript-eslint";

export default defineConfig(
  { ignores: ["src/protocol/schema.ts"] },
  js.configs.recommended,
  { files: ["tests/**/*.ts"], extends: [typescript.configs.recommended] },
  {
    files: ["src/**/*.{ts,tsx}"],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    plugins: { hooks },
    rules: {
      "hooks/rules-of-hooks": "error",
      "hooks/exhaustive-deps": "error",
      "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
      "no-restricted-syntax": [
        "error",
        {
          selector: ":matches(Identifier, JSXIdentifier)[name=/(inner|outer|Adjacent)HTML$/i]",
          message: "An agent's text must stay text, so the page never parses HTML.",
        },
      ],
    },
  },
);
