import { describe, expect, test } from "vitest";
import { fails } from "./tries";

test("comes later", () => expect(fails("later")).toBe(false));
