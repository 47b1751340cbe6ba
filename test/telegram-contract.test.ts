import { test } from "vitest";
import { sourceContract } from "../dist/testing.js";
import { FakeTelegram } from "./support/fake-telegram.ts";

for (const { name, run } of sourceContract(async () => (await FakeTelegram.start()).driver)) test(name, run);
