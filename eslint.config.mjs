import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { ignores: ["router/page/**"], languageOptions: { globals: globals.node } },
  {
    files: ["router/page/**"],
    languageOptions: { globals: globals.browser },
    rules: {
      // Filters' names are anybody's text, so nothing on the page may be parsed as markup.
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML", "write"].map((property) => ({ property })),
      ],
    },
  },
];
