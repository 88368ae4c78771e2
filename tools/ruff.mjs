// ruff.mjs FILE...: checks Python with ruff's WebAssembly build, since Debian 12 has no ruff.
import { readFileSync } from "node:fs";
import { PositionEncoding, Workspace } from "@astral-sh/ruff-wasm-nodejs";

const settings = { "line-length": 100, lint: { select: ["B", "E4", "E5", "E7", "E9", "F", "W"] } };
const ruff = new Workspace(settings, PositionEncoding.Utf32);

for (const file of process.argv.slice(2)) {
  for (const { start_location: at, code, message } of ruff.check(readFileSync(file, "utf8"))) {
    console.error(`${file}:${at.row}:${at.column}: ${code} ${message}`);
    process.exitCode = 1;
  }
}
